package control

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/user"
	"strconv"

	"golang.org/x/sys/unix"

	"evenping/internal/referee"
)

type callerKey struct{}

func withCaller(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, callerKey{}, conn)
}

// callerOf goes by what the kernel says of the other end.
func callerOf(ctx context.Context) referee.Caller {
	conn, ok := ctx.Value(callerKey{}).(*net.UnixConn)
	if !ok {
		return ""
	}
	raw, err := conn.SyscallConn()
	if err != nil {
		return ""
	}
	var peer *unix.Ucred
	_ = raw.Control(func(fd uintptr) { peer, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) })
	if peer == nil || err != nil {
		return ""
	}
	who := describeUser(peer.Uid)
	// Under sudo everyone is root, but the login is still known.
	login, _ := os.ReadFile(fmt.Sprintf("/proc/%d/loginuid", peer.Pid))
	if uid, err := strconv.ParseUint(string(login), 10, 31); err == nil && uint32(uid) != peer.Uid {
		who = describeUser(uint32(uid)) + " as " + who
	}
	return referee.Caller(who)
}

func describeUser(uid uint32) string {
	if u, err := user.LookupId(fmt.Sprint(uid)); err == nil {
		return fmt.Sprintf("%s (uid %d)", u.Username, uid)
	}
	return fmt.Sprint("uid ", uid)
}
