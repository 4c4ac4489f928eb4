package rcon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

// webMessage is a command, or its output. The server also sends its log, under other identifiers.
type webMessage struct {
	Identifier int32
	Message    string
}

// webSocket is WebRCON. It logs in once, and keeps the connection.
type webSocket struct {
	addr     string
	conn     *websocket.Conn
	password string
	// answered says that the server has accepted the password on this connection.
	answered bool
	lastID   int32
}

func newWebSocket(addr string) transport { return &webSocket{addr: addr} }

func (w *webSocket) disconnect() {
	if w.conn != nil {
		_ = w.conn.CloseNow()
	}
	*w = webSocket{addr: w.addr}
}

func (w *webSocket) ask(ctx context.Context, req request) error {
	if w.password != req.password {
		w.disconnect()
	}
	ctx, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	if err := w.connect(ctx, req.password); err != nil {
		return err
	}

	output, err := w.run(ctx, req)
	if err != nil {
		err = w.explain(err)
		w.disconnect()
		return err
	}
	return req.read(reply{text: output})
}

// connect never returns the library's error, which quotes the URL and so the password.
func (w *webSocket) connect(ctx context.Context, password string) error {
	if w.conn != nil {
		return nil
	}
	// Neither a proxy nor a redirect may take the password elsewhere.
	client := &http.Client{
		Transport:     &http.Transport{DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	url := "ws://" + w.addr + "/" + password
	options := &websocket.DialOptions{HTTPClient: client}
	conn, response, err := websocket.Dial(ctx, url, options) //nolint:bodyclose // Dial closes it
	op, isNetwork := errors.AsType[*net.OpError](err)
	switch {
	case err == nil:
		conn.SetReadLimit(2 * MaxReply) // JSON within JSON is longer
		w.conn = conn
		w.password = password
		return nil
	case response != nil:
		return ErrRefused
	case isNetwork && op.Op == "dial":
		return (&socket{network: "tcp", addr: w.addr}).wrapError(op)
	}
	return w.unansweredLogin()
}

// run does not wait for a command that may have no output.
func (w *webSocket) run(ctx context.Context, req request) (output string, err error) {
	w.lastID = w.lastID%(1<<30) + 1 // always positive: the log has 0 and -1
	err = wsjson.Write(ctx, w.conn, webMessage{Identifier: w.lastID, Message: req.command})
	if err != nil || req.printsNothing {
		return "", err
	}
	for {
		_, data, err := w.conn.Read(ctx)
		if err != nil {
			return "", err
		}
		var message webMessage
		if err := json.Unmarshal(data, &message); err != nil {
			return "", ErrWrongGame
		}
		w.answered = true
		if message.Identifier == w.lastID {
			return message.Message, nil
		}
	}
}

func (w *webSocket) explain(err error) error {
	switch {
	case errors.Is(err, ErrWrongGame):
		return err
	case errors.Is(err, websocket.ErrMessageTooBig):
		return errTooLong
	case !w.answered:
		return w.unansweredLogin()
	}
	return fmt.Errorf("%w from %s", ErrSilent, w.addr)
}

func (w *webSocket) unansweredLogin() error {
	return unansweredLogin{fmt.Errorf("%w from %s; a wrong password or a ban can look the same", ErrSilent, w.addr)}
}
