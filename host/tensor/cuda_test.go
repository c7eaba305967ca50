package tensor

import (
	"testing"

	"github.com/preceptor-ml/preceptor/host/fault"
)

// The limits are those of the CUDA programming guide's table of compute capabilities.
func TestAttentionFitsEachGPUsSharedMemory(t *testing.T) {
	turing, ada, hopper := &GPU{sharedBytes: 64 << 10}, &GPU{sharedBytes: 99 << 10}, &GPU{sharedBytes: 227 << 10}
	for _, test := range []struct {
		card        *GPU
		dtype       DType
		width, tile int // no tile for a refusal
	}{
		{turing, Float32, 64, 32}, {turing, Float32, 128, 16}, {turing, BFloat16, 128, 32}, {turing, Float32, 256, 0},
		{ada, BFloat16, 128, 64}, {ada, BFloat16, 256, 32}, {hopper, BFloat16, 256, 64}, {hopper, BFloat16, 24, 0},
	} {
		var p program
		err := Run(func() { p = test.card.attentionProgram(test.dtype, test.width) })
		if p.tile != test.tile || fault.IsInput(err) != (test.tile == 0) {
			t.Errorf("%d bytes, type %d, width %d: tiles of %d, want %d: %v", test.card.sharedBytes, test.dtype, test.width, p.tile, test.tile, err)
		}
	}
}
