"""What fits, posteriors and state models share: from answers to tables, sentences and figures."""
