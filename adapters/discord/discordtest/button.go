package discordtest

import "unicode/utf8"

const (
	componentRow    = 1
	componentButton = 2

	maxRows     = 5
	maxInRow    = 5
	maxLabel    = 80
	maxCustomID = 100
)

// Button is a button under a message of the bot.
type Button struct{ CustomID, Label string }

// judgeRows accepts rows of buttons that can be clicked, which is all that the simulator knows.
func judgeRows(rows []wireWidget) *answer {
	if len(rows) > maxRows {
		return new(invalidForm("components must be 5 or fewer in length"))
	}
	seen := map[string]bool{}
	for _, row := range rows {
		if row.Type != componentRow || len(row.Components) == 0 || len(row.Components) > maxInRow {
			return new(invalidForm("a component must be a row of 1 to 5 buttons"))
		}
		for _, b := range row.Components {
			switch {
			case b.Type != componentButton || b.Style < 1 || b.Style > 4:
				return new(invalidForm("a button needs type 2 and a style from 1 to 4"))
			case b.Label == "" || utf8.RuneCountInString(b.Label) > maxLabel:
				return new(invalidForm("label must be from 1 to 80 in length"))
			case b.CustomID == "" || utf8.RuneCountInString(b.CustomID) > maxCustomID:
				return new(invalidForm("custom_id must be from 1 to 100 in length"))
			case seen[b.CustomID]:
				return new(invalidForm("custom_id cannot be duplicated"))
			}
			seen[b.CustomID] = true
		}
	}
	return nil
}

func buttonsOf(rows []wireWidget) (all []Button) {
	for _, row := range rows {
		for _, b := range row.Components {
			all = append(all, Button{b.CustomID, b.Label})
		}
	}
	return all
}
