package remote

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"testing"
)

func TestAnErrorIsLoggedByItsTypesAlone(t *testing.T) {
	err := fmt.Errorf("secret: %w", errors.Join(&fs.PathError{Path: "secret"}, errors.New("secret")))
	want := []string{"*fmt.wrapError", "*errors.joinError", "*fs.PathError", "*errors.errorString"}
	if got := errorTypes(err); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
