package report

// Condition is how a worker or its store is doing.
type Condition string

// The conditions.
const (
	OK          Condition = "ok"
	Starting    Condition = "starting"
	Unavailable Condition = "unavailable"
	Unknown     Condition = "unknown"
	OtherOwner  Condition = "other_owner" // the worker refuses this server
	OtherBot    Condition = "other_bot"   // the worker refuses this server, which expects another bot
	NotSet      Condition = "not_set"     // the server's settings name no worker
	Damaged     Condition = "damaged"
	NoRoom      Condition = "no_room"   // a full disk, a quota or a file-size limit
	ReadOnly    Condition = "read_only" // the store answers, but takes no writes
)

// Health is the body of /healthz. Anyone may read it, so it holds fixed words only.
type Health struct {
	Healthy bool      `json:"healthy"`
	Worker  Condition `json:"worker,omitempty"` // in a server's answer
	Store   Condition `json:"store"`
	Gateway Link      `json:"gateway"`
	Fix     string    `json:"fix,omitempty"` // see [Condition.Fix]
}

// HealthOf judges a worker. A standby is healthy: it answers calls while another worker listens.
func HealthOf(store Condition, gateway Link) Health {
	return Health{Healthy: store == OK && gateway != Down, Store: store, Gateway: gateway, Fix: store.Fix()}
}

// Without returns the health of a server that gets no answer from a worker.
func Without(worker Condition) Health {
	return Health{Worker: worker, Store: Unknown, Gateway: Link(Unknown)}
}
