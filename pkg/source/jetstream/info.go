package jetstream

import (
	"slices"
	"time"
)

type apiError struct {
	Code int `json:"err_code"`
	// TooLarge is set by the dialer, in place of a reply that it threw away.
	TooLarge bool `json:"weir_too_large"`
}

type reply struct {
	Error   *apiError    `json:"error"`
	Cluster *clusterInfo `json:"cluster"`
}

func (r *reply) failure() *apiError { return r.Error }

type clusterInfo struct {
	Leader string `json:"leader"`
	// Others lists the group's members but for the one that answers.
	Others []peer `json:"replicas"`
}

type peer struct {
	Name string `json:"name"`
}

func (c *clusterInfo) answeredByLeader() bool {
	return c == nil || c.Leader != "" && !slices.Contains(c.Others, peer{c.Leader})
}

func (c *clusterInfo) leader() string {
	if c == nil {
		return ""
	}
	return c.Leader
}

type consumerInfo struct {
	reply
	Name    string    `json:"name"`
	Created string    `json:"created"`
	Time    time.Time `json:"ts"`
	Config  struct {
		AckPolicy     string        `json:"ack_policy"`
		MaxAckPending int64         `json:"max_ack_pending"`
		AckWait       time.Duration `json:"ack_wait"`
		// Backoff replaces AckWait, with one entry for each delivery.
		Backoff []time.Duration `json:"backoff"`
		Filter  string          `json:"filter_subject"`
		Filters []string        `json:"filter_subjects"`
	} `json:"config"`
	Delivered *struct {
		// Count includes redeliveries.
		Count int64 `json:"consumer_seq"`
		// Position is the highest stream sequence delivered.
		Position int64 `json:"stream_seq"`
		// LastActive is the time of the last delivery, delayed NAK or mark of progress.
		LastActive time.Time `json:"last_active"`
	} `json:"delivered"`
	AckFloor struct {
		// Position is the stream sequence up to which nothing is unacknowledged.
		Position int64 `json:"stream_seq"`
		// LastAck is the time of the last acknowledgement or termination of any message.
		LastAck time.Time `json:"last_active"`
	} `json:"ack_floor"`
	Waiting  *int64 `json:"num_pending"`
	InFlight *int64 `json:"num_ack_pending"`
	// Retried is the messages delivered more than once and not acknowledged, among them
	// those that ran out of deliveries.
	Retried int64 `json:"num_redelivered"`
	Paused  bool  `json:"paused"`
	// OpenPulls and PushBound show workers that are ready for a message.
	OpenPulls int64 `json:"num_waiting"`
	PushBound bool  `json:"push_bound"`
}

// plausible keeps sums of the server's figures far from overflow.
const plausible = 1 << 53

func (i consumerInfo) whole() bool {
	if i.Delivered == nil || i.Waiting == nil || i.InFlight == nil || i.Config.AckPolicy == "" {
		return false
	}
	figures := []int64{*i.Waiting, *i.InFlight, i.Retried, i.Delivered.Count, i.Delivered.Position}
	return slices.Min(figures) >= 0 && slices.Max(figures) < plausible
}

func (i consumerInfo) acknowledges() bool { return i.Config.AckPolicy != "none" }

func (i consumerInfo) filters() []string {
	if i.Config.Filter != "" {
		return []string{i.Config.Filter}
	}
	return i.Config.Filters
}

// seesAll reports whether every message of the stream is for this consumer.
func (i consumerInfo) seesAll(stream streamInfo) bool {
	filters := i.filters()
	if len(filters) == 0 || slices.Contains(filters, ">") {
		return true
	}
	config := stream.Config
	return len(config.Subjects) > 0 && len(config.Sources) == 0 &&
		!slices.ContainsFunc(config.Subjects, func(subject string) bool { return !slices.Contains(filters, subject) })
}

type streamInfo struct {
	reply
	Config struct {
		Name        string     `json:"name"`
		Subjects    []string   `json:"subjects"`
		Sources     []struct{} `json:"sources"`
		Transform   *struct{}  `json:"subject_transform"`
		Retention   string     `json:"retention"`
		Discard     string     `json:"discard"`
		MaxMessages int64      `json:"max_msgs"`
		MaxBytes    int64      `json:"max_bytes"`
	} `json:"config"`
	State *struct {
		Messages int64 `json:"messages"`
		Bytes    int64 `json:"bytes"`
		Last     int64 `json:"last_seq"`
	} `json:"state"`
}

// refusesWhenFull reports whether the stream is a buffer: writers block at its limit, and
// finishing work makes room.
func (i streamInfo) refusesWhenFull() bool {
	c := i.Config
	return c.Discard == "new" && c.Retention != "limits" && (c.MaxMessages > 0 || c.MaxBytes > 0)
}
