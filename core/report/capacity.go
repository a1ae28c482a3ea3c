package report

// NearlyFull reports whether a store holds so many events that its operator should act: 80% of its capacity.
func NearlyFull(events, capacity int) bool { return events >= capacity-capacity/5 }
