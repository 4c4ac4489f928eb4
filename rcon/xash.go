package rcon

import "strings"

// parseXash reads Xash3D's rows: slot score ping devices lastmsg qport useragent TAB name TAB address.
func parseXash(body string) ([]Row, error) {
	if body != "\n" && !strings.HasSuffix(body, "\n\n") {
		return nil, errCut
	}
	table := strings.TrimSuffix(body, "\n")
	rows, err := allocateRows(table)
	if err != nil {
		return nil, err
	}
	var start, end int
	for line := range strings.Lines(table) {
		end += len(line)
		if continuesXashName(table[end:]) {
			continue
		}
		rows = append(rows, readXashRow(strings.TrimRight(table[start:end], "\n")))
		start = end
	}
	return checkOrder(rows)
}

// continuesXashName reports whether the line end before text is part of a name. The rest
// of a name meets a tab or another line end within a name's length, and no row does.
func continuesXashName(text string) bool {
	return text != "" && strings.IndexAny(text, "\t\n") < maxSteamName
}

func readXashRow(text string) Row {
	figures, nameAndAddress, _ := strings.Cut(text, "\t")
	slotText, figures := cutWord(figures)
	score, figures := cutWord(figures)
	pingText, _ := cutWord(figures)
	slot, hasSlot := readSlot(slotText)
	tab := strings.LastIndexByte(nameAndAddress, '\t')
	if !hasSlot || !isNumber(score) || tab < 0 {
		return unreadable(text)
	}

	ping, hasPing := readPing(pingText)
	row := Row{Slot: slot, Name: printable(withoutColours(nameAndAddress[:tab], quake3Colour)), Ping: ping}
	row.setAddress(trimLeft(nameAndAddress[tab+1:]), pingCap)
	switch {
	case pingText == "Bot":
		row.Skip = Bot
	case pingText == "Zombie":
		row.Skip = Gone
	case !hasPing && row.Skip == "":
		row.Skip = Connecting
	}
	return row
}
