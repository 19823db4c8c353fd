package pods

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/weir-autoscaler/weir/pkg/known"
	"github.com/weir-autoscaler/weir/pkg/source/remote"
)

const (
	// maxReplyBytes counts after decompression. No more than a few lines are ever held.
	maxReplyBytes = 16 << 20
	// maxLineBytes applies to the metrics that are read. Other lines may be any length.
	maxLineBytes = 16 << 10
	// Beyond these a value is no count, and sums over all pods stay exact enough.
	largestGauge, largestCounter = 1e12, 1e18
)

// query is what to take from a reply.
type query struct {
	inFlight, waiting, done selector
	// podLabel, if set, is the label that names the pod which answered.
	podLabel    string
	emptyIsZero bool
}

// figures is what one pod reported. A metric that was not asked for, or that is absent
// under emptyIsZero, is unknown.
type figures struct {
	inFlight, waiting, done known.Value[float64]
	// sender is the pod that the reply claims to be from. It is remote text, never shown.
	sender string
}

func (f figures) pending() float64 { return f.inFlight.Or(0) + f.waiting.Or(0) }

// badReply is a fault in what a pod said. Its text follows the pod's name in a message.
type badReply struct{ reason, text string }

func (b *badReply) Error() string { return b.text }

// sum is one selector's total in the making.
type sum struct {
	selector
	total   *known.Value[float64]
	largest float64
	// seen holds the series that have been added.
	seen map[model.Fingerprint]bool
}

// metricsLine is a line that only metrics have: a description, or a sample.
var metricsLine = regexp.MustCompile(`^(# (HELP|TYPE|EOF)\b|[a-zA-Z_:][\w:]*(\s*\{|\s+([-+.\d]+([eE][-+]?\d+)?|NaN|[-+]?Inf)(\s+[-\d.]+)?$))`)

// read streams a reply. It picks out the samples of the named metrics and hands only
// those to Prometheus's parser, which would otherwise build every family in memory,
// and which knows nothing of OpenMetrics' types, exemplars and timestamps.
func (q query) read(body io.Reader, openMetrics bool) (figures, error) {
	var f figures
	var sums []sum
	for _, s := range []sum{{q.inFlight, &f.inFlight, largestGauge, nil}, {q.waiting, &f.waiting, largestGauge, nil}, {q.done, &f.done, largestCounter, nil}} {
		if s.named() {
			s.seen = map[model.Fingerprint]bool{}
			sums = append(sums, s)
		}
	}
	var batch bytes.Buffer
	var ended, hasText, hasMetrics bool
	err := eachLine(body, func(line []byte, whole bool) error {
		if len(line) > 0 {
			ended, hasText, hasMetrics = string(line) == "# EOF", true, hasMetrics || metricsLine.Match(line)
		}
		for _, s := range sums {
			if !isSampleOf(line, s.name) {
				continue
			}
			if !whole {
				return &badReply{remote.ReasonReplyTooLarge, fmt.Sprintf("serves %s on a line of over %d KiB; shorten its labels", s.name, maxLineBytes>>10)}
			}
			batch.Write(line[:endOfValue(line, len(s.name))])
			batch.WriteByte('\n')
			break
		}
		if batch.Len() < maxLineBytes {
			return nil
		}
		return q.add(&batch, sums, &f.sender)
	})
	if err == nil {
		err = q.add(&batch, sums, &f.sender)
	}
	if err != nil {
		return figures{}, err
	}
	if openMetrics && !ended {
		return figures{}, &badReply{remote.ReasonUnexpectedReply, `sent OpenMetrics that does not end in "# EOF", so part may be missing; look at its log`}
	}
	for _, s := range sums {
		if !s.total.Known() && !q.emptyIsZero {
			return figures{}, &badReply{reasonMetricNotFound, fmt.Sprintf(
				"serves no series of %s that matches %s; check the name, the labels and the path, or set emptyIsZero if it appears only with the first request", s.name, s.field)}
		}
		if !s.total.Known() && hasText && !hasMetrics {
			return figures{}, &badReply{remote.ReasonUnexpectedReply, "serves something other than metrics; check the port and the path"}
		}
	}
	return f, nil
}

// add empties the batch into the sums.
func (q query) add(batch *bytes.Buffer, sums []sum, sender *string) error {
	families, ok := parse(batch)
	if !ok {
		return &badReply{remote.ReasonUnexpectedReply, "serves a metric that Weir reads in a form that is neither Prometheus text nor OpenMetrics; check it with promtool"}
	}
	for _, s := range sums {
		for _, series := range families[s.name].GetMetric() {
			if q.podLabel != "" && *sender == "" {
				*sender = labelValue(series.GetLabel(), q.podLabel)
			}
			if !s.matches(series.GetLabel()) {
				continue
			}
			id := fingerprint(series.GetLabel())
			if s.seen[id] {
				return &badReply{remote.ReasonUnexpectedReply, fmt.Sprintf("serves a series of %s twice, so they may be copies or parts; give each labels of its own", s.name)}
			}
			s.seen[id] = true
			value := series.GetUntyped().GetValue()
			total := s.total.Or(0) + value
			// Written so that a NaN fails.
			if possible := value >= 0 && total <= s.largest; !possible {
				return &badReply{reasonInvalidValue, fmt.Sprintf("reports %s as NaN, negative or impossibly large; %s must name a count", s.name, s.field)}
			}
			*s.total = known.Of(total)
		}
	}
	return nil
}

func fingerprint(labels []*dto.LabelPair) model.Fingerprint {
	set := make(model.LabelSet, len(labels))
	for _, label := range labels {
		set[model.LabelName(label.GetName())] = model.LabelValue(label.GetValue())
	}
	return set.Fingerprint()
}

// parse drops the parser's error, which quotes the reply. A line on which it panics is malformed too.
func parse(samples io.Reader) (families map[string]*dto.MetricFamily, ok bool) {
	defer func() { _ = recover() }()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(samples)
	return families, err == nil
}

// eachLine visits every line, trimmed. Of one that is too long it passes only the start.
func eachLine(body io.Reader, visit func(line []byte, whole bool) error) error {
	limited := &io.LimitedReader{R: body, N: maxReplyBytes + 1}
	lines := bufio.NewReaderSize(limited, maxLineBytes)
	for continued := false; ; {
		line, err := lines.ReadSlice('\n')
		cut := errors.Is(err, bufio.ErrBufferFull)
		switch {
		case limited.N == 0:
			return &badReply{remote.ReasonReplyTooLarge, fmt.Sprintf("sent over %d MiB of metrics; serve fewer, or those that Weir reads on a path of their own", maxReplyBytes>>20)}
		case err != nil && !cut && !errors.Is(err, io.EOF):
			return err
		case !continued:
			if err := visit(bytes.TrimSpace(line), !cut); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		continued = cut
	}
}

func isSampleOf(line []byte, name string) bool {
	if len(line) < len(name) || string(line[:len(name)]) != name {
		return false
	}
	return len(line) == len(name) || line[len(name)] == '{' || isBlank(line[len(name)])
}

// endOfValue finds where a sample's timestamp or exemplar begins. The name ends at i.
func endOfValue(line []byte, i int) int {
	skip := func(blanks bool) {
		for i < len(line) && isBlank(line[i]) == blanks {
			i++
		}
	}
	skip(true)
	if i < len(line) && line[i] == '{' {
		for quoted := false; i < len(line) && (quoted || line[i] != '}'); i++ {
			switch line[i] {
			case '"':
				quoted = !quoted
			case '\\':
				i++
			}
		}
		i++
		skip(true)
	}
	skip(false)
	return min(i, len(line))
}

func isBlank(b byte) bool { return b == ' ' || b == '\t' }
