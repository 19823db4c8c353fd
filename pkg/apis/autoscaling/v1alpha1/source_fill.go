package v1alpha1

// Describe implements System.
func (FillSource) Describe() string {
	return "the spare room of its pool"
}

// Traits implements System.
func (FillSource) Traits() Traits {
	return Traits{InFlight: true, Arrived: true, Done: true}
}
