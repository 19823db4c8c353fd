package main

import (
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
)

// requireOneSystem puts the rule first, so that its message comes before those about the policy.
func requireOneSystem(source *apiextensionsv1.JSONSchemaProps) {
	names := v1alpha1.SystemNames()
	last := len(names) - 1
	source.XValidations = slices.Insert(source.XValidations, 0, apiextensionsv1.ValidationRule{
		Rule:    fmt.Sprintf("[has(self.%s)].exists_one(x, x)", strings.Join(names, "), has(self.")),
		Message: fmt.Sprintf("set exactly one of %s and %s", strings.Join(names[:last], ", "), names[last]),
	})
}
