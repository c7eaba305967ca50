package config

// Evaluate is the stage that scores each system on the test rows.
type Evaluate struct {
	Metrics   []Metric `json:"metrics"`
	Split     string   `json:"split" jsonschema:"enum=test,enum=validation" jsonschema_description:"The rows to score. Choose settings on validation."`
	Systems   []string `json:"systems,omitempty" jsonschema_description:"Score only these of base, sft and align's names; by default all."`
	Baselines []string `json:"baselines" jsonschema:"enum=commonest,enum=nearest,enum=consensus,enum=regression,enum=lexrank" jsonschema_description:"Systems with no model, to compare with."`
	By        []string `json:"by,omitempty" jsonschema_description:"Columns to break the scores down by."`
	ICL       *ICL     `json:"icl,omitempty" jsonschema_description:"Also scores in-context learning, by the untuned model or by the endpoint."`
	Protocol  string   `json:"protocol" jsonschema:"enum=plain,enum=papers" jsonschema_description:"papers draws Van Veen et al.'s 250 rows, and cleans outputs as their code does."`
}

// Metric names a metric. In YAML it may be just the metric.
type Metric struct {
	Metric string `json:"metric" jsonschema:"format=plugin,required"`
	Name   string `json:"name,omitempty" jsonschema_description:"Renames the metric's score, or prefixes its several, so that it can be listed twice."`
	Params Params `json:"params,omitempty"`
}

// DefaultEvaluate is the stage with no key set.
func DefaultEvaluate() *Evaluate {
	return &Evaluate{
		Metrics: []Metric{{Metric: "rouge"}, {Metric: "bleu"}}, Split: "test", Protocol: "plain",
		Baselines: []string{"commonest", "nearest", "lexrank"},
	}
}
