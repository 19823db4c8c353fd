// Package textfile reads text as editors and spreadsheets save it. It may import the standard
// library and x/text.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var lineEndings = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n", "\ufeff", "")

// Read returns a file in UTF-8, UTF-16 with a byte-order mark, or Windows-1252, as UTF-8 with
// plain line endings. maxBytes bounds both the file and the text, which can be three times as large.
func Read(r io.Reader, maxBytes int) (string, error) {
	read := func(r io.Reader) ([]byte, error) {
		all, err := io.ReadAll(io.LimitReader(r, int64(maxBytes)+1))
		if err == nil && len(all) > maxBytes {
			err = fmt.Errorf("larger than %d MiB: split the file", maxBytes>>20)
		}
		return all, err
	}
	decoded, err := read(r)
	if err == nil {
		decoded, err = read(transform.NewReader(bytes.NewReader(decoded), unicode.BOMOverride(transform.Nop)))
	}
	if err == nil && !utf8.Valid(decoded) {
		decoded, err = read(charmap.Windows1252.NewDecoder().Reader(bytes.NewReader(decoded)))
	}
	if err != nil {
		return "", err
	}
	if bytes.IndexByte(decoded, 0) >= 0 {
		return "", errors.New("not text: unpack it if it is compressed, or save it as plain text in UTF-8")
	}
	// Old Windows tools end a file with Ctrl-Z.
	return lineEndings.Replace(strings.TrimRight(string(decoded), "\x1a")), nil
}
