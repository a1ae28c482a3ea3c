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
)

// Health is the body of /healthz. Anyone may read it, so it holds fixed words only.
type Health struct {
	Healthy bool      `json:"healthy"`
	Worker  Condition `json:"worker,omitempty"` // in a server's answer
	Store   Condition `json:"store"`
	Gateway Link      `json:"gateway"`
}

// HealthOf judges a worker. A standby is healthy: it answers calls while another worker listens.
func HealthOf(store Condition, gateway Link) Health {
	return Health{Healthy: store == OK && gateway != Down, Store: store, Gateway: gateway}
}

// Without returns the health of a server that gets no answer from a worker.
func Without(worker Condition) Health {
	return Health{Worker: worker, Store: Unknown, Gateway: Link(Unknown)}
}
