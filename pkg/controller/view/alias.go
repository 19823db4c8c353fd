package view

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
)

// aliasSuffix makes a name that no real Scaler can have.
const aliasSuffix = "/former"

// Alias returns a placeholder Scaler with the same target under another name. Targets follows one target
// for each name, so the alias keeps the old target in reach after the Scaler is deleted or edited.
func Alias(scaler *v1alpha1.Scaler) *v1alpha1.Scaler {
	return &v1alpha1.Scaler{
		ObjectMeta: metav1.ObjectMeta{Namespace: scaler.Namespace, Name: scaler.Name + aliasSuffix, UID: scaler.UID},
		Spec:       v1alpha1.ScalerSpec{ScaleTargetRef: scaler.Spec.ScaleTargetRef},
	}
}

func isAlias(key client.ObjectKey) bool { return strings.HasSuffix(key.Name, aliasSuffix) }
