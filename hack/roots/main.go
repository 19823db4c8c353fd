// Command roots prints the certificate authorities that Weir's image trusts, as PEM. They are Mozilla's, at the
// version that go.mod pins: the build machine's own would differ between machines, and may hold a company's proxy.
package main

import (
	"encoding/pem"
	"log"
	"os"

	"golang.org/x/crypto/x509roots/fallback/bundle"
)

func main() {
	for root := range bundle.Roots() {
		// PEM cannot say that an authority is distrusted from some date on.
		if root.Constraint != nil {
			continue
		}
		if err := pem.Encode(os.Stdout, &pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate}); err != nil {
			log.Fatal(err)
		}
	}
}
