// Package quantity refuses Kubernetes quantities that take unbounded time to parse or compare.
// resource.ParseQuantity works out every digit of "1e-999999999", and Cmp does the same for
// "1e999999999". It may import the standard library only.
package quantity

import (
	"errors"
	"strings"
)

const (
	// MaxLength is far more than the 28 digits that a quantity can tell apart.
	MaxLength = 64
	// Pattern matches the quantities that parse and that Check accepts, but for their length.
	Pattern = `^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?0*[0-9]{1,2}))?$`
)

var (
	errTooLong  = errors.New("a quantity may have at most 64 characters")
	errExponent = errors.New("a quantity's exponent must be from -99 to 99")
)

// Check returns an error if text is too costly to hand to resource.ParseQuantity, or to decode
// into a resource.Quantity. Text that passes may still be no quantity, which the parser says at once.
func Check(text string) error {
	if len(text) > MaxLength {
		return errTooLong
	}
	text = strings.TrimSpace(text)
	if i := strings.LastIndexAny(text, "eE"); i >= 0 {
		exponent := strings.TrimLeft(text[i+1:], "+-0")
		if len(exponent) > 2 && strings.Trim(exponent, "0123456789") == "" {
			return errExponent
		}
	}
	return nil
}
