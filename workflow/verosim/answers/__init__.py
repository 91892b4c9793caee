"""From any model to its findings: estimands, the engines that answer them, and the answers that pages are made of."""
