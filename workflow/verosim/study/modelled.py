"""What the kinds that take `models` share."""

from verosim.errors import Problems
from verosim.study.choice import DataAnalysis
from verosim.study.model_settings import ModelSettings


class ModelledAnalysis(DataAnalysis):
    """An analysis of a response under named models."""

    models: dict[str, ModelSettings] = {}

    def covariates(self) -> dict[str, str]:
        needed: dict[str, str] = {}
        problems = Problems()
        for name, model in self.models.items():
            with problems.under(f"models.{name}"):
                for column, key in model.covariates().items():
                    needed.setdefault(column, f"models.{name}.{key}")
        problems.raise_any()
        return needed

    def label_covariates(self) -> set[str]:
        return {name for model in self.models.values() for name in model.label_covariates()}

    def family_files(self) -> list[str]:
        """The user's own code that the results depend on."""
        return sorted({model.family.rpartition(":")[0] for model in self.models.values() if ":" in model.family})
