package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
)

// noticeDeadConnections has client-go leave a silent connection after 7 s. By its defaults, the
// loss of one API server's machine would cost every replica that used it 45 s, and so its Lease.
// The environment is the only way to set these.
func noticeDeadConnections() {
	for name, seconds := range map[string]string{"HTTP2_READ_IDLE_TIMEOUT_SECONDS": "3", "HTTP2_PING_TIMEOUT_SECONDS": "4"} {
		if os.Getenv(name) == "" {
			_ = os.Setenv(name, seconds) // Fails only on a bad name.
		}
	}
}

// awaitAPIServer waits, alive but not ready, until the API server answers. A process that
// exited instead would be in a kubelet's back-off for up to five minutes after the outage.
// It reports false if ctx ends first.
func awaitAPIServer(ctx context.Context, config *rest.Config, healthAddress string) (reached bool, err error) {
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return false, err
	}
	absence := askAPIServer(ctx, client.RESTClient())
	if absence == nil {
		return true, nil
	}
	klog.ErrorS(absence, "Cannot reach the API server; waiting for it", "host", config.Host)
	if healthAddress != "0" {
		listener, err := net.Listen("tcp", healthAddress)
		if err != nil {
			return false, fmt.Errorf("--health-probe-bind-address: %w", err)
		}
		server := &http.Server{Handler: http.HandlerFunc(aliveButNotReady), ReadHeaderTimeout: 10 * time.Second}
		go func() { _ = server.Serve(listener) }() // It ends when closed.
		defer listener.Close()
		defer server.Close()
	}
	for askAPIServer(ctx, client.RESTClient()) != nil {
		select {
		case <-ctx.Done():
			return false, nil
		case <-time.After(time.Second):
		}
	}
	return true, nil
}

// askAPIServer returns only errors that waiting may fix. Start-up meets any other error again, and reports
// it.
func askAPIServer(ctx context.Context, client rest.Interface) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	err := client.Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
	if _, unreachable := errors.AsType[*url.Error](err); unreachable || ctx.Err() != nil || apierrors.IsInternalError(err) || apierrors.IsServiceUnavailable(err) {
		return err
	}
	return nil
}

func aliveButNotReady(w http.ResponseWriter, request *http.Request) {
	if request.URL.Path != "/healthz" {
		http.Error(w, "waiting for the API server; see the log", http.StatusServiceUnavailable)
	}
}
