package conformance

import (
	"fmt"
	"strconv"
	"sync"

	"github.com/weir-autoscaler/weir/pkg/source/remote"
)

func takesAddresses(t *trial) {
	t.start()
	t.queue.Publish(2)
	address, port := t.front.Address(), strconv.Itoa(t.front.Port)
	for _, typed := range []string{address, t.Scheme + address, " " + t.Scheme + address + "/ ", "localhost:" + port, "[::ffff:127.0.0.1]:" + port} {
		t.sources.Open(t.spec(typed)).AwaitDepth(2, 0)
	}
	for _, typed := range []string{" ", "127.0.0.1:http", "127.0.0.1:70000", "gopher://" + address, "[::1"} {
		t.sources.Open(t.spec(typed)).Fails(remote.ReasonInvalidAddress)
	}
}

func refusesPasswordInAddress(t *trial) {
	t.name = "jobs"
	for _, typed := range []string{"user:" + canary + "@127.0.0.1", canary + ",x@127.0.0.1", "user:" + canary, "127.0.0.1?password=" + canary} {
		t.hidesSecrets(t.sources.Open(t.spec(t.Scheme + typed)).Fails(remote.ReasonInvalidAddress))
	}
}

// refusal is part of the error for wrong credentials.
func (t *trial) refusal() string {
	if t.ClosesOnRefusal {
		return "credentials"
	}
	return remote.ReasonAuthenticationFailed
}

func followsSecret(t *trial) {
	t.start()
	t.queue.Publish(3)
	spec := t.spec(t.front.Address())
	spec.Auth = t.sources.Put("rotated", t.wrongSecret())
	reader := t.sources.Open(spec)
	t.hidesSecrets(reader.Fails(t.refusal()))

	t.sources.Put("rotated", t.Secret)
	reader.AwaitDepth(3, 0)

	t.sources.Put("rotated", nil)
	reader.Fails("SecretNotFound", `"rotated"`, "label")
	t.awaitNoConnections()
}

func keepsCredentialsApart(t *trial) {
	t.start()
	t.open().AwaitDepth(0, 0)
	spec := t.spec(t.front.Address())
	spec.Auth = t.sources.Put("wrong", t.wrongSecret())
	t.sources.Open(spec).Fails(t.refusal())
	spec.Auth = nil
	t.sources.Open(spec).Fails(t.refusal())
}

func sharesConnections(t *trial) {
	const scalers, handful = 50, 8
	t.start()
	t.queue.Publish(1)
	readers := make([]*Reader, scalers)
	for i := range readers {
		readers[i] = t.open()
	}
	readers[0].AwaitDepth(1, 0)
	var all sync.WaitGroup
	for _, reader := range readers {
		all.Go(func() { _, _ = reader.Try() })
	}
	all.Wait()
	if open := t.front.Connections(); open < 1 || open > handful {
		t.Errorf("%d sources hold %d connections, want 1 to %d", scalers, open, handful)
	}

	for _, reader := range readers[1:] {
		reader.AwaitDepth(1, 0)
		reader.Close()
	}
	readers[0].AwaitDepth(1, 0)
	readers[0].Close()
	t.awaitNoConnections()
}

func (t *trial) awaitNoConnections() {
	t.Helper()
	Eventually(t.T, "every connection is closed", func() error {
		if open := t.front.Connections(); open > 0 {
			return fmt.Errorf("%d are open", open)
		}
		return nil
	})
}

func obeysAllowList(t *trial) {
	t.start()
	t.allow("127.0.0.2")
	t.open().Fails(remote.ReasonAddressNotAllowed, "--allow-destinations")
	Equal(t.T, "the number of connections", t.front.Connections(), 0)

	t.allow("127.0.0.0/8")
	t.open().AwaitDepth(0, 0)
}
