package keda

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
)

// magnification keeps the fractions that Weir, which counts whole messages, would round up.
const magnification = 1000

var (
	prometheusLookup = lookup{
		orders:  map[string][]origin{"authModes": metadataThenAuth, "bearerToken": authOnly, "username": authOnly, "password": authOnly},
		aliases: map[string]string{"authMode": "authModes", "token": "bearerToken"},
	}
	tenantName   = regexp.MustCompile(`^[!-~]{0,255}$`)
	mayBeNoCount = regexp.MustCompile(`[-/]|\b(histogram_quantile|deriv|i?delta|predict_linear|ln|log2|log10|sqrt)\b`)
	quotedText   = regexp.MustCompile(`"[^"]*"|'[^']*'`)
)

func prometheus(s *settings) queue {
	source := &v1alpha1.PrometheusSource{Waiting: s.required("query", longestQuery)}
	source.URL, source.EmptyIsZero = s.address("serverAddress"), s.flag("ignoreNullValues", true)
	if !strings.HasPrefix(strings.ToLower(source.URL), "http://") && !isHTTPS(source.URL) {
		s.refusedByKEDA("metadata.serverAddress", "the address must begin with http:// or https://")
	}
	wrap := func(format string) {
		if strings.Contains(source.Waiting, "#") {
			source.Waiting += "\n" // A comment must not swallow the bracket.
		}
		source.Waiting = fmt.Sprintf(format, source.Waiting)
	}
	if mayBeNoCount.MatchString(quotedText.ReplaceAllString(source.Waiting, "")) {
		// At such a value KEDA is inactive, while Weir would keep the count.
		if source.EmptyIsZero {
			wrap("(%s) >= 0 < Inf")
			s.note(Differs, "metadata.query", "may give NaN, infinity or a negative number, so a filter is added that takes those for zero")
		} else {
			wrap("clamp_min((%s), 0)")
			s.note(Differs, "metadata.query", "may give a negative number, so clamp_min is added; at NaN or infinity the count is kept")
		}
	}
	if !s.has("threshold") {
		s.refuse("threshold is missing")
	}
	q := queue{v1alpha1.Source{Prometheus: source, Timeout: s.timeout()}, s.number("threshold", 0), s.number("activationThreshold", 0)}
	if q.threshold != math.Trunc(q.threshold) || q.activation != math.Trunc(q.activation) {
		wrap(fmt.Sprintf("(%%s) * %d", magnification))
		q.threshold, q.activation = math.Round(q.threshold*magnification*1e6)/1e6, math.Ceil(math.Round(q.activation*magnification*1e6)/1e6)
		s.note(Differs, "metadata.threshold", "Weir counts in whole numbers, so the query and its thresholds are multiplied by %d; the replica counts stay the same", magnification)
	}
	if len(source.Waiting) > longestQuery {
		s.refuse("query is longer than the %d characters that Weir takes", longestQuery)
	}

	source.Tenant = s.text("cortexOrgID")
	if headers, ok := s.take("customHeaders"); ok {
		others := headers.place != ""
		for _, header := range list(headers.text) {
			if name, tenant, _ := strings.Cut(header, "="); strings.EqualFold(strings.TrimSpace(name), "X-Scope-OrgID") {
				source.Tenant = strings.TrimSpace(tenant)
			} else {
				others = true
			}
		}
		if others {
			s.note(Lost, headers.field, "is left out but for X-Scope-OrgID: Weir sends no other header, so the server may refuse or answer differently")
		}
	}
	if !tenantName.MatchString(source.Tenant) {
		s.refuse("the tenant must be at most 255 characters of ASCII, with no space")
	}
	s.followAuthModes()
	s.settleTLS(isHTTPS(source.URL))
	s.leaveOut(Lost, "namespace", "Weir sends no namespace parameter; put a namespace matcher in the query")
	s.leaveOut(Lost, "queryParameters", "Weir sends the query alone, so the server may answer differently")
	return q
}

func isHTTPS(address string) bool { return strings.HasPrefix(strings.ToLower(address), "https://") }

// followAuthModes keeps only the credentials that KEDA sends.
func (s *settings) followAuthModes() {
	given, _ := s.take("authModes")
	if given.place != "" {
		s.note(ToDo, given.field, "is in %s, which is not read; leave out of Weir's Secret what that mode does not use", given.place)
		return
	}
	uses := map[string][]string{"basic": {"username", "password"}, "bearer": {"bearerToken"}, "tls": {"cert", "key"}}
	modes := list(given.text)
	if slices.ContainsFunc(modes, func(mode string) bool { return uses[mode] == nil }) {
		s.note(Lost, given.field, "has a mode that is left out: Weir has bearer, basic and tls")
	}
	for _, mode := range slices.Sorted(maps.Keys(uses)) {
		if !slices.Contains(modes, mode) {
			s.dropUnused("authModes lacks "+mode, uses[mode]...)
		} else if !s.has(uses[mode][0]) {
			s.note(Lost, given.field, "%s needs %s, which the authentication does not give; name it in auth.secretName", mode, uses[mode][0])
		}
	}
}
