package quantity

import (
	"regexp"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"
)

func TestEverydayQuantitiesPass(t *testing.T) {
	for _, text := range []string{"0", "100m", "1.5Gi", "2E", "3Ei", "1e3", "1E+06", "1e-009", "-.5", "1e99", "1e-99", "9223372036854775807"} {
		if err := Check(text); err != nil || !regexp.MustCompile(Pattern).MatchString(text) {
			t.Errorf("%q is refused by Check (%v) or by Pattern", text, err)
		}
		if _, err := resource.ParseQuantity(text); err != nil {
			t.Errorf("%q does not parse: %v", text, err)
		}
	}
}

func TestCostlyQuantitiesAreRefused(t *testing.T) {
	for _, text := range []string{"1e-999999999", "1e999999999", " 1E+100 ", "0e-0000999", strings.Repeat("9", 1<<20)} {
		if Check(text) == nil {
			t.Errorf("Check accepts %.20q", text)
		}
		if len(text) <= MaxLength && regexp.MustCompile(Pattern).MatchString(text) {
			t.Errorf("Pattern accepts %q", text)
		}
	}
}
