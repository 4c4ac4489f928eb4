package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"syscall"
	"time"
)

// The status of thousands of servers takes seconds on a busy host.
const timeout = 15 * time.Second

// ErrNotRunning means that nothing listens on the socket.
var ErrNotRunning = errors.New("the agent is not running")

// Client reaches the agent that listens on Socket.
type Client struct {
	Socket string
}

// Status asks for the agent's state.
func (c Client) Status(ctx context.Context) (Status, error) {
	return call[Status](ctx, c, http.MethodGet, StatusRoute, nil)
}

// SetLag sets a manual delay.
func (c Client) SetLag(ctx context.Context, request LagRequest) (Lag, error) {
	return call[Lag](ctx, c, http.MethodPost, SetLagRoute, request)
}

// ClearLags clears manual delays, and returns them.
func (c Client) ClearLags(ctx context.Context, request LagRequest) ([]Lag, error) {
	return call[[]Lag](ctx, c, http.MethodPost, ClearLagRoute, request)
}

// Referee pauses, resumes, locks or unlocks.
func (c Client) Referee(ctx context.Context, request MatchRequest) ([]Match, error) {
	return call[[]Match](ctx, c, http.MethodPost, MatchRoute, request)
}

// Reload has the agent read its configuration again.
func (c Client) Reload(ctx context.Context) (Reloaded, error) {
	return call[Reloaded](ctx, c, http.MethodPost, ReloadRoute, nil)
}

func call[Out any](ctx context.Context, c Client, method, route string, in any) (out Out, err error) {
	request, err := json.Marshal(in)
	if err != nil {
		return out, err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	answer, err := c.send(ctx, method, route, request)
	if err != nil {
		return out, err
	}
	defer answer.Close()
	err = json.NewDecoder(answer).Decode(&out)
	return out, err
}

// send returns the body of a good answer, which can be read until ctx ends.
func (c Client) send(ctx context.Context, method, route string, body []byte) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://evenping"+route, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	client := http.Client{Transport: &http.Transport{
		DisableKeepAlives:     true,
		ResponseHeaderTimeout: timeout,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", c.Socket)
		},
	}}
	response, err := client.Do(request)
	if err != nil {
		return nil, c.explain(err)
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}

	defer response.Body.Close()
	f := Failure{Error: "the agent answered " + response.Status}
	_ = json.NewDecoder(response.Body).Decode(&f) // without a body, the status must do
	if response.StatusCode == http.StatusBadRequest {
		return nil, BadRequest(f.Error)
	}
	return nil, errors.New(f.Error)
}

func (c Client) explain(err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ECONNREFUSED):
		return fmt.Errorf("%w (nothing listens on %s): start it with `evenping run`", ErrNotRunning, c.Socket)
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("no permission to use %s: run as root, or join the group that socket_group names", c.Socket)
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("the agent on %s does not answer", c.Socket)
	}
	return fmt.Errorf("reaching the agent on %s: %w", c.Socket, errors.Unwrap(err))
}
