"""Living a life: fused with its world in one compiled call, or step by step through Gymnasium."""
