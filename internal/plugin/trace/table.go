package trace

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"strings"
)

// readAhead is how far the CSV reader's buffer may be into the next rows.
const readAhead = 4096

var errLongRow = fmt.Errorf("the row is longer than %d KiB: check its quotes and line endings", MaxRowBytes>>10)

// table reads rows of trimmed cells.
type table struct {
	reader *csv.Reader
	input  *rowLimiter
}

func newTable(text string, separator rune) table {
	input := &rowLimiter{from: strings.NewReader(text)}
	reader := csv.NewReader(input)
	reader.Comma, reader.FieldsPerRecord, reader.ReuseRecord = separator, -1, true
	reader.TrimLeadingSpace = separator != '\t' // It would swallow the tab after an empty cell.
	return table{reader, input}
}

// next returns a row without the empty cells at its end.
func (t table) next() ([]string, error) {
	t.input.rowBytes = 0
	cells, err := t.reader.Read()
	if t.input.tooLong() {
		return nil, errLongRow
	} else if err != nil {
		return nil, err
	}
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
	}
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells, nil
}

// line is where the last row began.
func (t table) line() int {
	line, _ := t.reader.FieldPos(0)
	return line
}

// rowLimiter stops a long row before the CSV reader has spent some 40 bytes on each of its cells.
// A limit on lines would not do, since quotes let a row span them.
type rowLimiter struct {
	from io.Reader
	// rowBytes leaves out line endings, so that empty lines count for no row.
	rowBytes int
}

func (r *rowLimiter) tooLong() bool { return r.rowBytes > MaxRowBytes+readAhead }

func (r *rowLimiter) Read(p []byte) (int, error) {
	if r.tooLong() {
		return 0, errLongRow
	}
	n, err := r.from.Read(p)
	r.rowBytes += n - bytes.Count(p[:n], []byte("\n"))
	return n, err
}
