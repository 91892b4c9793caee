"""The sentences and tables of any model's page. All are made from answers."""
