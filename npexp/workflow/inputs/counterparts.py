"""From an event's config to its counterpart."""

from npexp.inference.counterpart import Counterpart
from npexp.inference.counterpart.ejecta import Ejecta
from npexp.inference.counterpart.viewing import Viewing
from npexp.inference.settings import CounterpartSettings
from npexp.workflow.inputs.workspace import Workspace


def get_counterpart(config: CounterpartSettings, workspace: Workspace) -> Counterpart:
    config.check()
    masses, angles = config.ejecta_samples, config.distance_inclination
    ejecta = Ejecta.of(config, workspace.input(masses, "file of ejecta masses") if masses else None)
    viewing = Viewing.read(workspace.input(angles, "file of distances and inclinations")) if angles else None
    return Counterpart(ejecta, config.prompt_collapse, viewing)
