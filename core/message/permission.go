package message

import "slices"

// Permissions is a set of Discord's permission bits.
type Permissions uint64

// The permissions that Earshot cares about.
const (
	Administrator Permissions = 1 << 3
	AddReactions  Permissions = 1 << 6
	ViewChannel   Permissions = 1 << 10
	SendMessages  Permissions = 1 << 11
	EmbedLinks    Permissions = 1 << 14
	AttachFiles   Permissions = 1 << 15
	ReadHistory   Permissions = 1 << 16
	Connect       Permissions = 1 << 20
	SendInThreads Permissions = 1 << 38
)

// Has reports whether p includes all of wanted.
func (p Permissions) Has(wanted Permissions) bool { return p&wanted == wanted }

// Overwrite changes what a role or a member may do in one channel.
type Overwrite struct {
	ID          ID
	Allow, Deny Permissions
}

// Member is the bot as one guild sees it.
type Member struct {
	ID, Guild ID
	Holds     []ID
	Roles     map[ID]Permissions
}

// In returns what the member may do in a channel and its threads.
func (m Member) In(channel Channel) Permissions {
	may := m.Roles[m.Guild]
	for _, role := range m.Holds {
		may |= m.Roles[role]
	}
	if may.Has(Administrator) {
		return ^Permissions(0)
	}
	// Everyone's overwrite comes first, then those of all roles as one, then the member's own.
	for _, ids := range [][]ID{{m.Guild}, m.Holds, {m.ID}} {
		var allow, deny Permissions
		for _, o := range channel.Overwrites {
			if slices.Contains(ids, o.ID) {
				allow, deny = allow|o.Allow, deny|o.Deny
			}
		}
		may = may&^deny | allow
	}
	return may
}

// CanRead reports whether the member can read the history of a channel and its threads.
func (m Member) CanRead(channel Channel) bool {
	needed := ViewChannel | ReadHistory
	if channel.Type == VoiceChannel || channel.Type == StageChannel {
		needed |= Connect
	}
	return m.In(channel).Has(needed)
}
