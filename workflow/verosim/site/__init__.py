"""Tables and figures in, a Quarto website out."""
