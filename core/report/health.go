package report

// Condition is how a worker or its store is doing.
type Condition string

// The conditions.
const (
	OK          Condition = "ok"
	Starting    Condition = "starting"
	Unavailable Condition = "unavailable"
)

// Health is the body of /healthz. Anyone may read it, so it holds fixed words only.
type Health struct {
	Healthy bool      `json:"healthy"`
	Store   Condition `json:"store"`
	Gateway Link      `json:"gateway"`
}

// HealthOf judges a worker. A standby is healthy: it answers calls while another worker listens.
func HealthOf(store Condition, gateway Link) Health {
	return Health{Healthy: store == OK && gateway != Down, Store: store, Gateway: gateway}
}
