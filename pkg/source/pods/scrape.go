package pods

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/source"
	"github.com/weir-autoscaler/weir/pkg/source/remote"
)

const (
	// scrapeTimeout leaves a round the time to replace a pod that does not answer.
	scrapeTimeout = 2 * time.Second
	// mostAtOnce bounds one group's open requests, and its idle connections.
	mostAtOnce = 32

	accept = "text/plain;version=0.0.4,application/openmetrics-text;version=1.0.0;q=0.5,*/*;q=0.1"
)

// scraper makes single requests. It uses a bare transport, so it follows no redirect
// and no proxy setting.
type scraper struct {
	link      *remote.Link
	transport *http.Transport
	url       url.URL
	query     query
	timeout   time.Duration
	// extraTime is by how much the source's timeout exceeds the usual round. It is set before each.
	extraTime time.Duration
}

// failure is why one request gave no figures.
type failure struct {
	source.Error
	// meshLike says that a proxy in the way may be the cause.
	meshLike bool
}

func newScraper(link *remote.Link, field string, endpoint v1alpha1.MetricsEndpoint, q query) (*scraper, error) {
	path, err := url.ParseRequestURI(cmp.Or(endpoint.Path, "/metrics"))
	if err != nil || path.Scheme != "" || !strings.HasPrefix(path.Path, "/") {
		return nil, remote.Errorf(remote.ReasonInvalidAddress, "%s.path is not a URL's path; begin it with a slash, and write a percent sign as %%25", field)
	}
	path.Scheme = "http"
	if endpoint.Scheme == "HTTPS" || link.UsesTLS() {
		path.Scheme = "https"
	}
	s := &scraper{link: link, url: *path, query: q, timeout: scrapeTimeout}
	dial := func(ctx context.Context, _, address string) (net.Conn, error) {
		// The transport lets a dial outlive its request.
		ctx, cancel := context.WithTimeout(ctx, s.timeout)
		defer cancel()
		conn, err := link.DialTCP(ctx, address)
		if err != nil || path.Scheme == "http" {
			return conn, err
		}
		return link.Secure(ctx, conn, address)
	}
	s.transport = &http.Transport{
		DialContext: dial, DialTLSContext: dial,
		MaxIdleConns: mostAtOnce, MaxIdleConnsPerHost: 1, IdleConnTimeout: 30 * time.Second,
		MaxResponseHeaderBytes: 64 << 10,
	}
	return s, nil
}

// destination is where one request goes.
type destination struct {
	// name is for messages.
	name string
	host string
	port int32
	// balanced destinations pick a pod for each connection, so none is used twice.
	balanced bool
}

// scrape is guarded, as it runs on a goroutine of its own.
func (s *scraper) scrape(ctx context.Context, to destination) (f figures, failed *failure) {
	if err := remote.Guard(func() { f, failed = s.request(ctx, to) }); err != nil {
		return figures{}, s.explain(to, err)
	}
	return f, failed
}

func (s *scraper) request(ctx context.Context, to destination) (figures, *failure) {
	ctx, cancel := context.WithTimeout(ctx, s.timeout+s.extraTime)
	defer cancel()
	address := s.url
	address.Host = net.JoinHostPort(to.host, strconv.Itoa(int(to.port)))
	request := &http.Request{
		Method: http.MethodGet, URL: &address, Close: to.balanced,
		Header: http.Header{"Accept": {accept}},
	}
	s.link.Identify(request)

	response, err := s.transport.RoundTrip(request.WithContext(ctx))
	if err != nil {
		failed := s.explain(to, cmp.Or(ctx.Err(), err))
		failed.meshLike = errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
			failed.Reason == remote.ReasonUnexpectedReply
		return figures{}, failed
	}
	defer response.Body.Close()
	if status := response.StatusCode; status != http.StatusOK {
		failed := s.explain(to, s.statusError(to, status))
		failed.meshLike = status == http.StatusBadGateway || status == http.StatusServiceUnavailable
		return figures{}, failed
	}
	kind := strings.ToLower(response.Header.Get("Content-Type"))
	if strings.HasPrefix(kind, "text/html") || strings.HasPrefix(kind, "application/json") {
		// Under emptyIsZero such a page would read as an idle pod.
		return figures{}, s.explain(to, &badReply{remote.ReasonUnexpectedReply, "serves HTML or JSON, not metrics; check the port and the path"})
	}
	body := &lastByteReader{Reader: response.Body, last: '\n'}
	f, err := s.query.read(body, strings.HasPrefix(kind, "application/openmetrics-text"))
	// Without a length, chunks or compression, only the last line can show that a reply was cut.
	if unframed := response.ContentLength < 0 && len(response.TransferEncoding) == 0 && !response.Uncompressed; err == nil && unframed && body.last != '\n' {
		err = &badReply{remote.ReasonUnexpectedReply, "sent metrics that stop in the middle of a line; look at its log"}
	}
	if err != nil {
		return figures{}, s.explain(to, cmp.Or(ctx.Err(), err))
	}
	return f, nil
}

type lastByteReader struct {
	io.Reader
	last byte
}

func (r *lastByteReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if n > 0 {
		r.last = p[n-1]
	}
	return n, err
}

func (s *scraper) statusError(to destination, status int) error {
	switch {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return s.link.About(to.name).Refused("token, or username and password")
	case status >= 300 && status < 400:
		return &badReply{reasonRedirected, "answered with a redirect, which Weir never follows; set path to where the metrics are, with its final slash if it has one"}
	case status >= 500:
		return &badReply{remote.ReasonUnavailable, fmt.Sprintf("answered with status %d; look at its log", status)}
	}
	return &badReply{remote.ReasonUnexpectedReply, fmt.Sprintf("answered with status %d; check the port, the path and the scheme", status)}
}

func (s *scraper) explain(to destination, err error) *failure {
	if bad, ok := errors.AsType[*badReply](err); ok {
		return &failure{Error: source.Error{Reason: bad.reason, Message: to.name + " " + bad.text}}
	}
	return &failure{Error: *shown(s.link.About(to.name).Explain(err))}
}

// shown returns the error if it is fit to show, and else one that is.
func shown(err error) *source.Error {
	if fit, ok := errors.AsType[*source.Error](err); ok {
		return fit
	}
	return &source.Error{Reason: reasonPodsUnknown, Message: "the pods cannot be listed; check the API server and the adapter's log"}
}
