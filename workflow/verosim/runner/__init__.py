"""What the rules call: where files go, what is out of date, and the jobs themselves."""
