package rcon

import "strings"

// oldXashColumns is the table of Xash3D up to 0.19, which is much like Quake 2's.
var oldXashColumns = columns{
	noPing:  pingCap,
	colours: true,
	xash:    true,
	accepts: func(h header) bool { return h.has("lastmsg") && h.has("port") && !h.has("rate") },
}

// isOldXashHeader goes by the width of the ping, since Qfusion without a rate has the same titles.
func isOldXashHeader(line string) bool {
	return strings.Contains(line, " ping    name ") && strings.HasSuffix(trimRight(line), " port")
}

// cutXashPing cuts off a ping, or a state that the name may touch. It returns a state as Quake would print it.
func cutXashPing(text string) (ping, rest string) {
	if rest, ok := strings.CutPrefix(text, "Connect"); ok {
		return "CNCT", rest
	}
	if rest, ok := strings.CutPrefix(text, "Zombie"); ok {
		return "ZMBI", rest
	}
	if rest, ok := strings.CutPrefix(text, "Bot"); ok {
		return "BOT", rest
	}
	return cutWord(text)
}

// parseXash reads the rows of later versions: slot score ping devices lastmsg qport useragent TAB name TAB address.
func parseXash(r reply, body string) ([]Row, error) {
	rows, err := allocateRows(body)
	if err != nil {
		return nil, err
	}
	for !strings.HasPrefix(body, "\n") {
		if body == "" {
			return unterminated(r, rows)
		}
		text, rest, whole := cutXashRow(body)
		if !whole {
			return nil, errCut
		}
		rows = append(rows, readXashRow(text))
		body = rest
	}
	return checkOrder(rows)
}

// cutXashRow takes a line, and with it the next ones if the name goes on there.
func cutXashRow(table string) (text, rest string, whole bool) {
	text, rest, whole = strings.Cut(table, "\n")
	for whole && continuesXashName(rest) {
		var more string
		more, rest, whole = strings.Cut(rest, "\n")
		text = table[:len(text)+len("\n")+len(more)]
	}
	return text, rest, whole
}

// continuesXashName reports whether the line end before text is part of a name.
// The rest of a name meets a tab within a name's length, and no row does.
func continuesXashName(text string) bool {
	return strings.Contains(text[:min(len(text), maxSteamName)], "\t")
}

func readXashRow(text string) Row {
	figures, nameAndAddress, _ := strings.Cut(text, "\t")
	slotText, figures := cutWord(figures)
	score, figures := cutWord(figures)
	pingText, figures := cutWord(figures)
	_, figures = cutWord(figures) // input devices
	_, figures = cutWord(figures) // lastmsg
	qportText, _ := cutWord(figures)
	slot, hasSlot := readSlot(slotText)
	tab := strings.LastIndexByte(nameAndAddress, '\t')
	if !hasSlot || !isNumber(score) || tab < 0 {
		return unreadable(text)
	}

	ping, hasPing := readPing(pingText)
	row := Row{Slot: slot, Name: printable(withoutColours(nameAndAddress[:tab], quake3Colour)), Ping: ping}
	row.setAddress(trimLeft(nameAndAddress[tab+1:]), pingCap)
	if qport, ok := number(qportText); ok {
		row.Qport = uint16(qport)
		row.HasQport = true
	}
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
