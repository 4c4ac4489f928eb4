package standin

import (
	"fmt"
	"regexp"
	"strings"
)

func table(header string, players []Player, row func(Player) string, trailer string) string {
	var text strings.Builder
	text.WriteString(header)
	for _, p := range players {
		text.WriteString(row(p) + "\n")
	}
	return text.String() + trailer
}

// titled underlines titles, each as wide as it is given.
func titled(titles ...string) string {
	var rules []string
	for _, title := range titles {
		rules = append(rules, strings.Repeat("-", len(title)))
	}
	return strings.TrimRight(strings.Join(titles, " "), " ") + "\n" + strings.Join(rules, " ") + "\n"
}

var colour = regexp.MustCompile(`\^[0-9A-Za-z]`)

func visible(name string) int { return len(colour.ReplaceAllString(name, "")) }
func spaces(n int) string     { return strings.Repeat(" ", max(n, 0)) }

// pad counts bytes, as C does.
func pad(text string, width int) string     { return text + spaces(width-len(text)) }
func padLeft(text string, width int) string { return spaces(width-len(text)) + text }

func (p Player) ms() int64 { return p.Ping.Milliseconds() }

// figures are slot, score and ping.
func (p Player) figures(slotWidth int) string {
	return fmt.Sprintf("%*d %5d %4d ", slotWidth, p.Slot, 7, p.ms())
}

func (p Player) qport() int { return 31000 + p.Slot }

// ifHuman chooses between a human's text and a bot's.
func (p Player) ifHuman(human any, bot string) string {
	if p.Bot {
		return bot
	}
	return fmt.Sprint(human)
}

var (
	nameTitle    = pad("name", 15)
	addressTitle = pad("address", 21)
	quake3Titles = "map: q3dm6\n" + titled("num", "score", "ping", nameTitle, "lastmsg", addressTitle, "qport", "rate ")
	ioq3Titles   = "map: q3dm6\n" + titled("cl", "score", "ping", nameTitle, pad("address", 39), "rate ")
	quake2Titles = "map              : q2dm1\n" + titled("num", "score", "ping", nameTitle, "lastmsg", addressTitle, "qport ")
)

// classic is a name, lastmsg, an address and a qport, with padding that can shrink to nothing.
func classic(p Player, reset, address string, qport int) string {
	return fmt.Sprintf("%s%s%s%7d %-22s%5d", p.Name, reset, spaces(16-len(p.Name)), 50, address, qport)
}

func idQuake3(players []Player) string {
	return table(quake3Titles, players, func(p Player) string {
		return p.figures(3) + classic(p, "^7", p.ifHuman(p.Addr, "bot"), p.qport()) + " 25000"
	}, "\n")
}

func ioquake3(players []Player) string {
	return table(ioq3Titles, players, func(p Player) string {
		return fmt.Sprintf("%s%s %s^7%-39s 25000", p.figures(2), p.Name, spaces(15-visible(p.Name)), p.ifHuman(p.Addr.Addr(), "bot"))
	}, "\n")
}

func quake3e(players []Player) string {
	names, addresses := 4, 7
	for _, p := range players {
		names, addresses = max(names, visible(p.Name)), max(addresses, len(p.ifHuman(p.Addr.Addr(), "bot")))
	}
	return table("map: q3dm6\n"+titled("cl", "score", "ping", pad("name", names), pad("address", addresses), "rate "), players, func(p Player) string {
		return p.figures(2) + p.Name + spaces(names-visible(p.Name)) + "^7 " + pad(p.ifHuman(p.Addr.Addr(), "bot"), addresses) + " 25000"
	}, "\n")
}

func openJK(players []Player) string {
	return table(ioq3Titles, players, func(p Player) string {
		return fmt.Sprintf("%s%s ^7%39s 25000", p.figures(2), pad(p.Name, 15)[:15], p.ifHuman(p.Addr, "bot"))
	}, "\n")
}

func et260(players []Player) string {
	return table(quake3Titles, players, func(p Player) string {
		return p.figures(3) + classic(p, "", p.ifHuman(p.Addr, "bot"), p.qport()) + " 25000"
	}, "\n")
}

func etLegacy(players []Player) string {
	titles := titled("num", "score", "ping", pad("name", 35), "lastmsg", addressTitle, "qport", "rate ", "lastConnectTime")
	return table("server time           : 1843250\nmap                   : supply\n\n"+titles, players, func(p Player) string {
		return fmt.Sprintf("%s%s^7%s %7d %-21s %5d 45000 612300", p.figures(3), p.Name, spaces(35-visible(p.Name)), 50, p.ifHuman(p.Addr, "bot"), p.qport())
	}, "\n")
}

// Quake 2's bots are not clients, so a bot is printed as the server's own player.
func idQuake2(players []Player) string {
	return table(quake2Titles, players, func(p Player) string {
		return p.figures(3) + classic(p, "", p.ifHuman(p.Addr, "loopback"), p.qport())
	}, "\n")
}

func bracketed(p Player) string { return fmt.Sprintf("[%s]:%d", p.Addr.Addr(), p.Addr.Port()) }

func yamagi(players []Player) string {
	return table(quake2Titles, players, func(p Player) string {
		return p.figures(2) + classic(p, "", p.ifHuman(bracketed(p), "loopback"), p.qport())
	}, "\n")
}

func q2pro(players []Player) string {
	titles := titled("num", "score", "ping", nameTitle, "lastmsg", addressTitle, " rate", "pr", "fps")
	if len(players) == 0 {
		titles = "No UDP clients.\n"
	}
	return table("Current map: q2dm1\n\n"+titles, players, func(p Player) string {
		return fmt.Sprintf("%s%s %7d %-21s 25000 36  62", p.figures(3), pad(p.Name, 15)[:15], 8, p.ifHuman(p.Addr, "loopback"))
	}, "\nNo TCP clients.\n\n")
}

func r1q2(players []Player) string {
	titles := titled("num", "score", "ping", nameTitle, "lastmsg", pad("ip address", 21), "rate/pps", "ver")
	return table("map              : q2dm1\n"+titles, players, func(p Player) string {
		rate := []string{"3.2K/ 49", "15K /125", "25K / 60", "8.0K/125"}[p.Slot%4]
		return fmt.Sprintf("%s%s %7d %-22s%s  35", p.figures(3), pad(p.Name, 15), 8, p.ifHuman(p.Addr, "loopback"), rate)
	}, "\n")
}

func cod2(players []Player) string {
	return table("map: mp_toujane\n"+titled("num", "score", "ping", "guid  ", nameTitle, "lastmsg", addressTitle, "qport", "rate "), players, func(p Player) string {
		address := fmt.Sprintf("%s:%d", p.Addr.Addr(), int16(p.Addr.Port()))
		return p.figures(3) + "100001 " + classic(p, "^7", p.ifHuman(address, "unknown"), -p.qport()) + " 25000"
	}, "\n")
}

func cod4x(players []Player) string {
	titles := titled("num", "score", "ping", pad("playerid", 19), pad("steamid", 17), pad("name", 32), "lastmsg", pad("address", 52), "qport", "rate ")
	return table("udp/ip  : 203.0.113.1:28960\nmap     : mp_crash\n\n"+titles, players, func(p Player) string {
		return fmt.Sprintf("%s2310346600000000001 %-17d %s^7 %s%7d %-52s %5d 100000",
			p.figures(3), 0, p.Name, spaces(32-visible(p.Name)), 50, p.ifHuman(p.Addr, "bot"), p.qport())
	}, "\n")
}

// iw4x stands for the later clients: a bot column, no lastmsg, and a port widened with its sign.
func iw4x(players []Player) string {
	return table("map: mp_rust\n"+titled("num", "score", "bot", "ping", pad("guid", 32), pad("name", 16), addressTitle, "qport"), players, func(p Player) string {
		address := fmt.Sprintf("%s:%d", p.Addr.Addr(), uint32(int16(p.Addr.Port())))
		return fmt.Sprintf("%3d %5d %3s %4d %32s %s %21s %5d", p.Slot, 7, p.ifHuman("No", "Yes"), p.ms(), "0123456789abcdef", padLeft(p.Name, 16), address, p.qport())
	}, "\n")
}

func hlds(players []Player) string {
	header := fmt.Sprintf("hostname:  stand-in\ntcp/ip  :  203.0.113.1:27015\nplayers :  %d active (32 max)\n\n"+
		"#      name userid uniqueid frag time ping loss adr\n", len(players))
	return table(header, players, func(p Player) string {
		return fmt.Sprintf("#%2d %s %d %s   7 12:33 %4d    0%s",
			p.Slot+1, padLeft(`"`+p.Name+`"`, 8), p.Slot+1, p.ifHuman("STEAM_0:1:1000001", "BOT"), p.ms(), p.ifHuman(" "+p.Addr.String(), ""))
	}, fmt.Sprintf("%d users\n", len(players)))
}

func xash3d(players []Player) string {
	return table("map: crossfire\n# score ping dev  lastmsg qport useragent\t\tname\t\taddress\n", players, func(p Player) string {
		return fmt.Sprintf("%2d %5d %8s    m 0.01002 %5d 0.21 (linux-amd64 3800)\t%s\t%8s",
			p.Slot, 7, p.ifHuman(p.ms(), "Bot     "), p.qport(), padLeft(p.Name, 8), p.ifHuman(p.Addr.Addr(), "loopback"))
	}, "\n")
}

const sourcePreamble = "hostname: stand-in\nudp/ip  : 203.0.113.1:27015  (public ip: 203.0.113.1)\nmap     : pl_upward\n"

func tf2(players []Player) string {
	return table(sourcePreamble+"# userid name                uniqueid            connected ping loss state  adr\n", players, func(p Player) string {
		human := fmt.Sprintf("%-19s 05:03     %4d    0 active %s", "[U:1:1000001]", p.ms(), p.Addr)
		return fmt.Sprintf("# %6d %s %s", p.Slot+2, pad(`"`+p.Name+`"`, 19), p.ifHuman(human, pad("BOT", 40)+"active"))
	}, "")
}

func csgo(players []Player) string {
	return table(sourcePreamble+"\n# userid name uniqueid connected ping loss state rate adr\n", players, func(p Player) string {
		return p.ifHuman(fmt.Sprintf(`# %2d %d "%s" STEAM_1:1:1000001 39:44 %d 0 active 196608 %s`, p.Slot+2, p.Slot+1, p.Name, p.ms(), p.Addr),
			fmt.Sprintf(`#%2d "%s" BOT active 64`, p.Slot+2, p.Name))
	}, "#end\n")
}

func cs2(players []Player) string {
	header := "Server:  Running [0.0.0.0:27015]\n---------players--------\n  id     time ping loss      state   rate adr name\n" +
		"65535 [NoChan]    0    0 challenging      0unknown ''\n"
	return table(header, players, func(p Player) string {
		return fmt.Sprintf("%4d %8s %4d    0     active %s '%s'", p.Slot, p.ifHuman("00:43", "BOT"), p.ms(), p.ifHuman("786432 "+p.Addr.String(), "     0"), p.Name)
	}, "#end\n")
}

func darkPlaces(players []Player) string {
	header := fmt.Sprintf("host:     stand-in\nmap:      stormkeep\nplayers:  %d active (255 max)\n\n^2%-47s%%pl ping  time   frags  no   name\n", len(players), "IP")
	return table(header, players, func(p Player) string {
		frags := map[bool]int{false: 7, true: -666}[p.Spectator]
		return fmt.Sprintf("^%d%-47s  0 %4d  0:12:33 %4d  #%-3d ^7%s", 3+p.Slot%2*4, p.ifHuman(p.Addr, "botclient"), p.ms(), frags, p.Slot+1, p.Name)
	}, "")
}

func mvdsv(players []Player) string {
	header := "net address                 : 203.0.113.1:27500\nname               ping frags   id\n  address\n  real ip\n" +
		"------------------ ---- ----- ------\n"
	return table(header, players, func(p Player) string {
		goldID := strings.Map(func(digit rune) rune { return digit - '0' + 0x12 }, fmt.Sprint(p.Slot+1))
		address := "\n" + pad(p.ifHuman(p.Addr.Addr(), "0.0.0.0"), 36)
		if p.Slot%2 == 1 {
			address += "\n" + pad("203.0.113.99", 36) // as a proxy reports it
		}
		return fmt.Sprintf("%s %4d %5d %6s %s%s", pad(p.Name, 18), p.ms(), 7, goldID, map[bool]string{true: " (s)"}[p.Spectator], address)
	}, "\n")
}
