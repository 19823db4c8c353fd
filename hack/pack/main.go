// Command pack makes an OCI image from a folder for each platform, and pushes it or writes it to a file.
// The digest depends only on the flags and on the files' names, contents and execute bits.
//
// Usage: pack -name=REPOSITORY:TAG -entrypoint=/program [-output=FILE] OS/ARCH=FOLDER...
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

func main() {
	if err := run(context.Background(), os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out io.Writer) error {
	spec := imageSpec{labels: map[string]string{}}
	flags := flag.NewFlagSet("pack", flag.ContinueOnError)
	reference := flags.String("name", "", "the image's repository and tag")
	output := flags.String("output", "", "write an OCI archive to this file, and push nothing")
	created := flags.Int64("created", 0, "the time of the image and its files, in Unix seconds")
	flags.StringVar(&spec.entrypoint, "entrypoint", "", "the program to run")
	flags.Func("label", "a label, as KEY=VALUE; may be repeated", func(pair string) error {
		if key, value, _ := strings.Cut(pair, "="); value != "" {
			spec.labels[key] = value
		}
		return nil
	})
	if err := flags.Parse(args); err != nil {
		return err
	}
	if spec.entrypoint == "" || flags.NArg() == 0 {
		return errors.New("give -entrypoint, and a folder for each platform, such as linux/amd64=FOLDER")
	}
	spec.created = time.Unix(*created, 0).UTC()
	tag, err := name.NewTag(*reference)
	if err != nil {
		return fmt.Errorf("the image's name %q: %w", *reference, err)
	}

	index, err := spec.index(flags.Args())
	if err != nil {
		return err
	}
	digest, err := index.Digest()
	if err != nil {
		return err
	}
	if *output != "" {
		if err := writeArchive(*output, tag, index); err != nil {
			return fmt.Errorf("writing %s: %w", *output, err)
		}
		_, err = fmt.Fprintf(out, "Wrote %s@%s to %s\n", *reference, digest, *output)
		return err
	}
	if err := remote.WriteIndex(tag, index, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return fmt.Errorf("pushing %s: %w\nCheck the name, and that `docker login` or `podman login` has stored credentials for %s", tag, err, tag.RegistryStr())
	}
	_, err = fmt.Fprintf(out, "Pushed %s@%s\n", *reference, digest)
	return err
}
