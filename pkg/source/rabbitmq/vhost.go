package rabbitmq

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/weir-autoscaler/weir/pkg/source/remote"
)

// listing has each node report the queues that it leads, so its depths are right whichever node
// is asked, with statistics off, and on servers up to 3.13.0.
const listing = "enable_queue_totals=true&disable_stats=true&columns=name,type,state,messages_ready,messages_unacknowledged"

var errNotFound = errors.New("not found")

// vhostKey is all that a vhost's listing depends on.
type vhostKey struct {
	remote.Endpoint
	url string
}

// vhost is shared by the sources of its queues, because a listing asks every queue in it.
type vhost struct {
	http      *remote.HTTP
	release   func()
	url, name string

	// turn guards what follows. It is a channel so that a reading can give up waiting.
	turn     chan struct{}
	queues   map[string]listed
	listedAt time.Time
}

type listed struct {
	identity
	depth
}

func (v *vhost) Close() { v.release() }

// find looks for a queue in a listing that is at most maxAge old.
func (v *vhost) find(ctx context.Context, name string, maxAge time.Duration) (queue listed, found bool, err error) {
	select {
	case v.turn <- struct{}{}:
		defer func() { <-v.turn }()
	case <-ctx.Done():
		return queue, false, v.http.Explain(ctx.Err())
	}
	if time.Since(v.listedAt) >= maxAge {
		if err := v.list(ctx); err != nil {
			return queue, false, err
		}
	}
	queue, found = v.queues[name]
	return queue, found, nil
}

func (v *vhost) list(ctx context.Context) error {
	body, err := v.get(ctx, "?"+listing)
	if err != nil {
		return err
	}
	var entries []json.RawMessage
	if json.Unmarshal(body, &entries) != nil || entries == nil {
		return v.http.Unexpected()
	}
	queues := make(map[string]listed, len(entries))
	for _, entry := range entries {
		var queue listed
		if json.Unmarshal(entry, &queue.identity) != nil || queue.Name == "" {
			return v.http.Unexpected()
		}
		// A queue that is down may have text for a depth, which must not fail its neighbours.
		if json.Unmarshal(entry, &queue.depth) != nil {
			queue.depth = depth{}
		}
		queues[queue.Name] = queue
	}
	v.queues, v.listedAt = queues, time.Now()
	return nil
}

// get fetches what is below the vhost's URL. A 404 is errNotFound.
func (v *vhost) get(ctx context.Context, below string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, v.url+below, nil)
	if err != nil {
		return nil, v.http.Explain(err)
	}
	status, body, err := v.http.Send(request)
	switch {
	case err != nil:
		return nil, err
	case status == http.StatusNotFound:
		return nil, errNotFound
	case status == http.StatusUnauthorized && v.http.Credentials.Username != "":
		return nil, remote.Errorf(remote.ReasonAuthenticationFailed,
			"%s refused the user; check username and password in auth's Secret, and that the user has the management tag and access to vhost %q", v.http, v.name)
	case status != http.StatusOK:
		return nil, v.http.ExplainStatus(status)
	}
	return body, nil
}
