package plugin

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"
)

// format is the -o flag of a command whose result is no Kubernetes object. It is empty for words.
type format string

func (f *format) String() string { return string(*f) }
func (*format) Type() string     { return "string" }

func (f *format) Set(value string) error {
	if value != "json" && value != "yaml" {
		return errors.New("it must be json or yaml")
	}
	*f = format(value)
	return nil
}

func (f *format) addFlag(command *cobra.Command) {
	command.Flags().VarP(f, "output", "o", "Output format: json or yaml")
	offer(command, "output", "json", "yaml")
}

func (f format) print(out io.Writer, result fmt.Stringer) error {
	if f == "" {
		return printText(out, result.String())
	}
	return f.encode(out, result)
}

func (f format) encode(out io.Writer, value any) error {
	if f == "json" {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "    ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(value)
	}
	text, err := yaml.Marshal(value)
	if err == nil {
		_, err = out.Write(text)
	}
	return err
}

// printText prints text without control characters, so that what others wrote into an object cannot
// control the terminal.
func printText(out io.Writer, text string) error {
	_, err := io.WriteString(out, strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' {
			return unicode.ReplacementChar
		}
		return r
	}, text))
	return err
}
