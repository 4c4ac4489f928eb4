package standin

import (
	"fmt"
	"regexp"
	"strings"
)

// table prints a reply to status, with a row for each player.
func table(header string, players []Player, row func(Player) string, trailer string) string {
	var text strings.Builder
	text.WriteString(header)
	for _, p := range players {
		text.WriteString(row(p) + "\n")
	}
	return text.String() + trailer
}

// underlined prints titles and a rule of dashes, each as wide as it is given.
func underlined(titles ...string) string {
	var rules []string
	for _, title := range titles {
		rules = append(rules, strings.Repeat("-", len(title)))
	}
	return strings.TrimRight(strings.Join(titles, " "), " ") + "\n" + strings.Join(rules, " ") + "\n"
}

var colourCode = regexp.MustCompile(`\^[0-9A-Za-z]`)

func visibleLen(name string) int { return len(colourCode.ReplaceAllString(name, "")) }
func spaces(n int) string        { return strings.Repeat(" ", max(n, 0)) }

// pad counts bytes, as C does.
func pad(text string, width int) string     { return text + spaces(width-len(text)) }
func padLeft(text string, width int) string { return spaces(width-len(text)) + text }

func (p Player) ms() int64 { return p.Ping.Milliseconds() }

// figures are slot, score and ping.
func (p Player) figures(slotWidth int) string {
	return fmt.Sprintf("%*d %5d %4d ", slotWidth, p.Slot, 7, p.ms())
}

// ifHuman chooses between a human's text and a bot's.
func (p Player) ifHuman(human any, bot string) string {
	if p.Bot {
		return bot
	}
	return fmt.Sprint(human)
}

const (
	nameTitle    = "name           "
	addressTitle = "address              "
)

func quake3Header() string {
	return "map: q3dm6\n" + underlined("num", "score", "ping", nameTitle, "lastmsg", addressTitle, "qport", "rate ")
}

func ioquake3Header() string {
	return "map: q3dm6\n" + underlined("cl", "score", "ping", nameTitle, pad("address", 39), "rate ")
}

func quake2Header() string {
	return "map              : q2dm1\n" + underlined("num", "score", "ping", nameTitle, "lastmsg", addressTitle, "qport ")
}

// idColumns are a name, lastmsg, an address and a qport, with padding that can shrink to nothing.
func idColumns(p Player, colourReset, address string, qport int) string {
	return fmt.Sprintf("%s%s%s%7d %-22s%5d", p.Name, colourReset, spaces(16-len(p.Name)), 50, address, qport)
}

func idQuake3(players []Player) string {
	return table(quake3Header(), players, func(p Player) string {
		return p.figures(3) + idColumns(p, "^7", p.ifHuman(p.Addr, "bot"), p.Qport) + " 25000"
	}, "\n")
}

func openArena(players []Player) string {
	return table(quake3Header(), players, func(p Player) string {
		return p.figures(3) + idColumns(p, "^7", p.ifHuman(p.Addr.Addr(), "bot")+" ", p.Qport) + " 25000"
	}, "\n")
}

func ioquake3(players []Player) string {
	return table(ioquake3Header(), players, func(p Player) string {
		name := p.Name + " " + spaces(15-visibleLen(p.Name))
		return fmt.Sprintf("%s%s^7%-39s 25000", p.figures(2), name, p.ifHuman(p.Addr.Addr(), "bot"))
	}, "\n")
}

// quake3e makes its columns as wide as their content.
func quake3e(players []Player) string {
	address := func(p Player) string { return p.ifHuman(p.Addr.Addr(), "bot") }
	nameWidth := len("name")
	addressWidth := len("address")
	for _, p := range players {
		nameWidth = max(nameWidth, visibleLen(p.Name))
		addressWidth = max(addressWidth, len(address(p)))
	}
	titles := underlined("cl", "score", "ping", pad("name", nameWidth), pad("address", addressWidth), "rate ")
	return table("map: q3dm6\n"+titles, players, func(p Player) string {
		name := p.Name + spaces(nameWidth-visibleLen(p.Name))
		return p.figures(2) + name + "^7 " + pad(address(p), addressWidth) + " 25000"
	}, "\n")
}

func openJK(players []Player) string {
	return table(ioquake3Header(), players, func(p Player) string {
		return fmt.Sprintf("%s%s ^7%39s 25000", p.figures(2), pad(p.Name, 15)[:15], p.ifHuman(p.Addr, "bot"))
	}, "\n")
}

func et260(players []Player) string {
	return table(quake3Header(), players, func(p Player) string {
		return p.figures(3) + idColumns(p, "", p.ifHuman(p.Addr, "bot"), p.Qport) + " 25000"
	}, "\n")
}

func etLegacy(players []Player) string {
	header := "cpu server utilization: 3 %\navg response time     : 1 ms\nserver time           : 1843250\n" +
		"internal time         : 1851007\nmap                   : supply\n\n" +
		underlined("num", "score", "ping", pad("name", 35), "lastmsg", addressTitle, "qport", "rate ", "lastConnectTime")
	return table(header, players, func(p Player) string {
		name := p.Name + "^7" + spaces(35-visibleLen(p.Name))
		return fmt.Sprintf("%s%s %7d %-21s %5d 45000 612300", p.figures(3), name, 50, p.ifHuman(p.Addr, "bot"), p.Qport)
	}, "\n")
}

// Quake 2's bots are not clients, so a bot is printed as the server's own player.
func idQuake2(players []Player) string {
	return table(quake2Header(), players, func(p Player) string {
		return p.figures(3) + idColumns(p, "", p.ifHuman(p.Addr, "loopback"), p.Qport)
	}, "\n")
}

func bracketed(p Player) string { return fmt.Sprintf("[%s]:%d", p.Addr.Addr(), p.Addr.Port()) }

func yamagi(players []Player) string {
	return table(quake2Header(), players, func(p Player) string {
		return p.figures(2) + idColumns(p, "", p.ifHuman(bracketed(p), "loopback"), p.Qport)
	}, "\n")
}

func q2pro(players []Player) string {
	titles := underlined("num", "score", "ping", nameTitle, "lastmsg", addressTitle, " rate", "pr", "fps")
	if len(players) == 0 {
		titles = "No UDP clients.\n"
	}
	return table("Current map: q2dm1\n\n"+titles, players, func(p Player) string {
		name := pad(p.Name, 15)[:15]
		return fmt.Sprintf("%s%s %7d %-21s 25000 36  62", p.figures(3), name, 8, p.ifHuman(p.Addr, "loopback"))
	}, "\nNo TCP clients.\n\n")
}

func r1q2(players []Player) string {
	titles := underlined("num", "score", "ping", nameTitle, "lastmsg", pad("ip address", 21), "rate/pps", "ver")
	return table("map              : q2dm1\n"+titles, players, func(p Player) string {
		rate := []string{"3.2K/ 49", "15K /125", "25K / 60", "8.0K/125"}[p.Slot%4]
		address := p.ifHuman(p.Addr, "loopback")
		return fmt.Sprintf("%s%s %7d %-22s%s  35", p.figures(3), pad(p.Name, 15), 8, address, rate)
	}, "\n")
}

func cod2(players []Player) string {
	titles := underlined("num", "score", "ping", "guid  ", nameTitle, "lastmsg", addressTitle, "qport", "rate ")
	return table("map: mp_toujane\n"+titles, players, func(p Player) string {
		address := fmt.Sprintf("%s:%d", p.Addr.Addr(), int16(p.Addr.Port()))
		return p.figures(3) + "100001 " + idColumns(p, "^7", p.ifHuman(address, "unknown"), -p.Qport) + " 25000"
	}, "\n")
}

func cod4x(players []Player) string {
	titles := underlined("num", "score", "ping", pad("playerid", 19), pad("steamid", 17), pad("name", 32),
		"lastmsg", pad("address", 52), "qport", "rate ")
	return table("udp/ip  : 203.0.113.1:28960\nmap     : mp_crash\n\n"+titles, players, func(p Player) string {
		return fmt.Sprintf("%s2310346600000000001 %-17d %s^7 %s%7d %-52s %5d 100000",
			p.figures(3), 0, p.Name, spaces(32-visibleLen(p.Name)), 50, p.ifHuman(p.Addr, "bot"), p.Qport)
	}, "\n")
}

// iw4x stands for the later clients: a bot column, no lastmsg, and a port widened with its sign.
func iw4x(players []Player) string {
	titles := underlined("num", "score", "bot", "ping", pad("guid", 32), pad("name", 16), addressTitle, "qport")
	return table("map: mp_rust\n"+titles, players, func(p Player) string {
		address := fmt.Sprintf("%s:%d", p.Addr.Addr(), uint32(int16(p.Addr.Port())))
		return fmt.Sprintf("%3d %5d %3s %4d %32s %s %21s %5d",
			p.Slot, 7, p.ifHuman("No", "Yes"), p.ms(), "0123456789abcdef", padLeft(p.Name, 16), address, p.Qport)
	}, "\n")
}

func hlds(players []Player) string {
	header := fmt.Sprintf("hostname:  stand-in\ntcp/ip  :  203.0.113.1:27015\nplayers :  %d active (32 max)\n\n"+
		"#      name userid uniqueid frag time ping loss adr\n", len(players))
	return table(header, players, func(p Player) string {
		name := padLeft(`"`+p.Name+`"`, 8)
		uniqueID := p.ifHuman("STEAM_0:1:1000001", "BOT")
		address := p.ifHuman(" "+p.Addr.String(), "")
		return fmt.Sprintf("#%2d %s %d %s   7 12:33 %4d    0%s", p.Slot+1, name, p.Slot+1, uniqueID, p.ms(), address)
	}, fmt.Sprintf("%d users\n", len(players)))
}

func xash3d(players []Player) string {
	const header = "map: crossfire\n# score ping dev  lastmsg qport useragent\t\tname\t\taddress\n"
	return table(header, players, func(p Player) string {
		return fmt.Sprintf("%2d %5d %8s    m 0.01002 %5d 0.21 (linux-amd64 3800)\t%s\t%8s",
			p.Slot, 7, p.ifHuman(p.ms(), "Bot     "), p.Qport, padLeft(p.Name, 8), p.ifHuman(p.Addr.Addr(), "loopback"))
	}, "\n")
}

const sourcePreamble = "hostname: stand-in\n" +
	"udp/ip  : 203.0.113.1:27015  (public ip: 203.0.113.1)\n" +
	"map     : pl_upward\n"

func tf2(players []Player) string {
	const titles = "# userid name                uniqueid            connected ping loss state  adr\n"
	return table(sourcePreamble+titles, players, func(p Player) string {
		human := fmt.Sprintf("%-19s 05:03     %4d    0 active %s", "[U:1:1000001]", p.ms(), p.Addr)
		return fmt.Sprintf("# %6d %s %s", p.Slot+2, pad(`"`+p.Name+`"`, 19), p.ifHuman(human, pad("BOT", 40)+"active"))
	}, "")
}

func csgo(players []Player) string {
	const titles = "\n# userid name uniqueid connected ping loss state rate adr\n"
	return table(sourcePreamble+titles, players, func(p Player) string {
		if p.Bot {
			return fmt.Sprintf(`#%2d "%s" BOT active 64`, p.Slot+2, p.Name)
		}
		return fmt.Sprintf(`# %2d %d "%s" STEAM_1:1:1000001 39:44 %d 0 active 196608 %s`,
			p.Slot+2, p.Slot+1, p.Name, p.ms(), p.Addr)
	}, "#end\n")
}

func cs2(players []Player) string {
	const header = "Server:  Running [0.0.0.0:27015]\n" +
		"---------players--------\n" +
		"  id     time ping loss      state   rate adr name\n" +
		"65535 [NoChan]    0    0 challenging      0unknown ''\n"
	return table(header, players, func(p Player) string {
		clock := p.ifHuman("00:43", "BOT")
		rateAndAddress := p.ifHuman("786432 "+p.Addr.String(), "     0")
		return fmt.Sprintf("%4d %8s %4d    0     active %s '%s'", p.Slot, clock, p.ms(), rateAndAddress, p.Name)
	}, "#end\n")
}

func darkPlaces(players []Player) string {
	header := fmt.Sprintf("host:     stand-in\nmap:      stormkeep\nplayers:  %d active (255 max)\n\n"+
		"^2%-47s%%pl ping  time   frags  no   name\n", len(players), "IP")
	return table(header, players, func(p Player) string {
		frags := 7
		if p.Spectator {
			frags = -666
		}
		colour := 3 + p.Slot%2*4
		return fmt.Sprintf("^%d%-47s  0 %4d  0:12:33 %4d  #%-3d ^7%s",
			colour, p.ifHuman(p.Addr, "botclient"), p.ms(), frags, p.Slot+1, p.Name)
	}, "")
}

func mvdsv(players []Player) string {
	const header = "net address                 : 203.0.113.1:27500\n" +
		"name               ping frags   id\n  address\n  real ip\n" +
		"------------------ ---- ----- ------\n"
	return table(header, players, func(p Player) string {
		goldID := strings.Map(func(digit rune) rune { return digit - '0' + 0x12 }, fmt.Sprint(p.Slot+1))
		text := fmt.Sprintf("%s %4d %5d %6s ", pad(p.Name, 18), p.ms(), 7, goldID)
		if p.Spectator {
			text += " (s)"
		}
		text += "\n" + pad(p.ifHuman(p.Addr.Addr(), "0.0.0.0"), 36)
		if p.Slot%2 == 1 {
			text += "\n" + pad("203.0.113.99", 36) // as a proxy reports it
		}
		return text
	}, "\n")
}

// worldOfPadman is version 1.7, which has a team before the ping, but no title for it.
func worldOfPadman(players []Player) string {
	return table(ioquake3Header(), players, func(p Player) string {
		name := p.Name + " " + spaces(15-visibleLen(p.Name))
		team := 1
		if p.Spectator {
			team = 3
		}
		address := p.ifHuman(p.Addr.Addr(), "bot")
		return fmt.Sprintf("%3d %5d %4d %4d %s^7%-39s 25000", p.Slot, 7, team, p.ms(), name, address)
	}, "\n")
}

// jk2mv cuts a name to 15 visible characters, and puts the address on the right of its column.
func jk2mv(players []Player) string {
	return table(quake3Header(), players, func(p Player) string {
		name := p.Name
		for visibleLen(name) > 15 {
			name = name[:len(name)-1]
		}
		return fmt.Sprintf("%s%s^7%s %7d %21s %5d 25000",
			p.figures(3), name, spaces(15-visibleLen(name)), 50, p.ifHuman(p.Addr, "bot"), p.Qport)
	}, "\n")
}

// openMoHAA ends its titles and their rule with spaces.
func openMoHAA(players []Player) string {
	const header = "map: dm/mohdm1\n" +
		"num score ping name            lastmsg address               qport rate  \n" +
		"--- ----- ---- --------------- ------- --------------------- ----- ----- \n"
	return table(header, players, func(p Player) string {
		name := p.Name + " " + spaces(15-visibleLen(p.Name))
		return fmt.Sprintf("%s%s%7d %-21s %5d 25000", p.figures(3), name, 50, p.ifHuman(p.Addr, "bot"), p.Qport)
	}, "\n")
}

// blackOps3 has BOIII's header. The padding of its rows is a guess.
func blackOps3(players []Player) string {
	titles := underlined("num", "score", "ping", pad("xuid", 16), pad("name", 16), pad("address", 24), "qport ")
	return table("Map: mp_biodome\n"+titles, players, func(p Player) string {
		return fmt.Sprintf("%s%16s %s %-24s %6d", p.figures(3), p.ifHuman("110000100aa0001", "bot0"),
			pad(p.Name+"^7", 18), p.ifHuman(p.Addr, "unknown"), p.Qport)
	}, "\n")
}

// h1Mod prints no blank line after its table.
func h1Mod(players []Player) string { return strings.TrimSuffix(iw4x(players), "\n") }

func unvanquished(players []Player) string {
	header := fmt.Sprintf("(begin server status)\nmap:      chasm\nplayers:  %d / 255\n", len(players)) +
		underlined("num", "score", "connection", pad("address", 22), "port  ", "name")
	return table(header, players, func(p Player) string {
		address := p.ifHuman(p.Addr.Addr(), "bot")
		return fmt.Sprintf("%3d %5d %10d %-22s %-6d %s", p.Slot, 7, p.ms(), address, p.Qport, p.Name)
	}, "(end server status)\n")
}

func warfork(players []Player) string {
	titles := underlined("num", "score", "ping", nameTitle, pad("steamid", 17),
		"lastmsg", addressTitle, "port  ", "rate  ")
	return table("map              : wfdm1\n"+titles, players, func(p Player) string {
		rate := []string{"LAN ", "60000 ", "60000 MV"}[p.Slot%3]
		score := 7
		if p.Spectator {
			score = -9999
		}
		return fmt.Sprintf("%3d %5d %4d %s 76561197961265728 %7d %-22s%5d  %s", p.Slot, score, p.ms(),
			pad(p.Name, 15), 12, p.ifHuman(p.Addr, "no-transmit"), p.Qport, p.ifHuman(rate, "BOT "))
	}, "\n")
}

// oldXash3d is version 0.19.
func oldXash3d(players []Player) string {
	titles := underlined("num", "score", "ping   ", pad("name", 32), "lastmsg  ", addressTitle, "port  ")
	return table("map: crossfire\n"+titles, players, func(p Player) string {
		ping := p.ifHuman(fmt.Sprintf("%7d ", p.ms()), "Bot     ")
		return fmt.Sprintf("%3d %5d %s%s %9g %-22s%5d",
			p.Slot, 7, ping, pad(p.Name, 32), 0.0123, p.ifHuman(p.Addr.Addr(), "loopback"), p.Qport)
	}, "\n")
}
