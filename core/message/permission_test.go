package message

import "testing"

func TestOverwritesApplyFromEveryoneToTheMember(t *testing.T) {
	const guild, role, other, admin, bot = 1, 2, 3, 4, 9
	roles := map[ID]Permissions{guild: ViewChannel, role: ReadHistory, admin: Administrator}
	hide := func(id ID) Overwrite { return Overwrite{ID: id, Deny: ViewChannel} }
	show := func(id ID) Overwrite { return Overwrite{ID: id, Allow: ViewChannel} }
	for name, c := range map[string]struct {
		holds   []ID
		channel Channel
		want    bool
	}{
		"roles add up":            {[]ID{role}, Channel{}, true},
		"no history":              {nil, Channel{}, false},
		"voice needs Connect":     {[]ID{role}, Channel{Type: VoiceChannel}, false},
		"hidden from everyone":    {[]ID{role}, Channel{Overwrites: []Overwrite{hide(guild), show(other)}}, false},
		"a role lifts that":       {[]ID{role}, Channel{Overwrites: []Overwrite{show(role), hide(guild)}}, true},
		"among roles, allow wins": {[]ID{role, other}, Channel{Overwrites: []Overwrite{show(role), hide(other)}}, true},
		"the member comes last":   {[]ID{role}, Channel{Overwrites: []Overwrite{hide(bot), show(role)}}, false},
		"an administrator":        {[]ID{admin}, Channel{Overwrites: []Overwrite{hide(bot)}}, true},
	} {
		if got := (Member{ID: bot, Guild: guild, Holds: c.holds, Roles: roles}).CanRead(c.channel); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
