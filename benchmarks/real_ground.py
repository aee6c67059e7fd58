"""Fly rendered cameras over real pictures, run with default settings and no area, and score it.

slabs: labelled cracks. things: the same with banks, and with things on the lining. wild: no lining.
drawn: cracks of known width on real sound concrete. soft to dazzled: repeats with a spoilt camera.
trails-4.7, trails-9: a drawn hectare with water trails, which is run only when named.
"""

import argparse
import os
import shutil
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import geopandas as gpd
from kept_flights import kept_flight
from real_pictures import PictureSet
from real_scores import Outcome

from canalscan import flows
from canalscan.infra.local_cluster import start_local_cluster
from canalscan.tasks.render.collage import Collage, Pictures, render_collage
from canalscan.tasks.render.flight import RenderedFlight, render_flight
from canalscan.tasks.render.spec import Faults, FlightSpec

_SITE = FlightSpec(
    width_px=2400, height_px=1600, strips=3, side_overlap=0.6, forward_overlap=0.65, cracks=0
)
_DRAWN = replace(_SITE, side_overlap=0.7, forward_overlap=0.7, photos_per_strip=6, cracks=30)
_FAULTS = {
    "soft": Faults(defocus_px=2),
    "shaken": Faults(motion_px=7),
    "hazy": Faults(contrast=0.75),
    "foggy": Faults(contrast=0.3),
    "dark": Faults(exposure=0.15),
    "shade": Faults(shade=0.5),
    "smudged": Faults(smudge=0.1),
    "dazzled": Faults(glare=0.1),
}
_HECTARE = FlightSpec(side_overlap=0.4, forward_overlap=0.5, cracks=10)
_TRAILS = {
    "trails-4.7": replace(_HECTARE, strips=5, photos_per_strip=11),
    "trails-9": replace(_HECTARE, strips=3, photos_per_strip=5, gsd_mm=9, widths_mm=(9, 14, 20)),
}
_REAL = {
    "slabs": replace(_SITE, photos_per_strip=6, side_overlap=0.5, forward_overlap=0.6),
    "things": replace(_SITE, photos_per_strip=6, seed=10),
    "wild": replace(_SITE, photos_per_strip=4, seed=20),
    "drawn": replace(_DRAWN, seed=30),
}
_FIRST_SEED = {"dev": 7400, "test": 8000}
_REPEATS = ("soft", "hazy")  # also tracked against `drawn`


class Scene:
    def __init__(self, name: str, pictures: PictureSet, keep: Path) -> None:
        self.name, self._pictures, self.folder = name, pictures, keep / pictures.name / name
        spec = (_REAL | _TRAILS).get(name, _REAL["drawn"])
        self._ground_spec = self.spec = replace(spec, seed=spec.seed + _FIRST_SEED[pictures.name])
        if name in _FAULTS:  # a year later, by the seed, and with other pose errors
            self.spec = replace(self.spec, seed=self.spec.seed + 365, faults=_FAULTS[name])

    def collage(self) -> Collage:
        source = self._pictures
        pictures = Pictures(source.sound, source.water)
        if self.name in ("slabs", "things"):
            pictures = replace(pictures, slabs=[*source.cracked, *source.sound])
        if self.name == "things":
            pictures = replace(pictures, banks=source.banks, things=source.things)
        if self.name == "wild":
            pictures = replace(pictures, banks=source.banks, lined_share=0)
        return Collage(self._ground_spec, pictures)

    def flight(self) -> RenderedFlight:
        def render(spec: FlightSpec, folder: str) -> RenderedFlight:
            if self.name in _TRAILS:
                return render_flight(spec, folder)
            return render_collage(spec, self.collage(), folder)

        return kept_flight(self.spec, self.folder, render)

    def run(self, store: Path, scheduler: str) -> None:
        flight = self.flight()
        settings = flight.settings.model_copy(update={"area": None, "scheduler": scheduler})
        flows.run(flight.photos, str(store), self.name, settings)

    def figures(self, outcome: Outcome) -> dict[str, object]:
        if self.name in _TRAILS:
            return outcome.false_cracks()
        if self.name == "wild":
            return outcome.surfaces()
        if self.name in ("slabs", "things"):
            return outcome.lines() | outcome.surfaces()
        return outcome.drawn_cracks()


def changes(store: Path) -> dict[str, object]:
    """What tracking makes of a repeat flight over cracks that did not change."""
    flows.track(str(store))
    counts = gpd.read_parquet(store / "inventory").change.value_counts()
    grown, stable = counts.get("grown", 0), counts.get("stable", 0)
    others = {name: counts.get(name, 0) for name in ("not_found", "not_covered", "new")}
    return {"grown": f"{grown}/{grown + stable}"} | others


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="folder holding cracks/")
    parser.add_argument("large", type=Path, help="folder holding a checkout of each larger set")
    parser.add_argument("--set", choices=_FIRST_SEED, default="dev")
    parser.add_argument("--scenes", nargs="+", choices=[*_REAL, *_FAULTS, *_TRAILS])
    parser.add_argument("--keep", type=Path, required=True, help="for the rendered flights")
    parser.add_argument("--out", type=Path, help="for the stores; without it, only render")
    parser.add_argument("--overlay", action="store_true", help="draw OUT/SET/SCENE.png")
    parser.add_argument("--workers", type=int)
    return parser.parse_args()


def main() -> None:
    given = arguments()
    pictures = PictureSet(given.set, given.data / "cracks", given.large)
    names = given.scenes or [*_REAL, *_FAULTS]
    if set(names) & set(_REPEATS):
        names = list(dict.fromkeys(["drawn", *names]))
    scenes = [Scene(name, pictures, given.keep.absolute()) for name in names]
    for scene in scenes:
        scene.flight()
    if not given.out:
        return
    with ExitStack() as resources:
        scheduler = start_local_cluster(resources, given.workers)
        for scene in scenes:
            store = given.out.absolute() / given.set / scene.name
            if (store / "runs").is_dir():  # or the code's last result would be reused
                shutil.rmtree(store)
            if scene.name in _REPEATS:
                shutil.copytree(store.with_name("drawn"), store)
            scene.run(store, scheduler)
            outcome = Outcome(scene.spec, scene.folder, store, scene.name)
            figures = scene.figures(outcome) | (changes(store) if scene.name in _REPEATS else {})
            cells = [
                f"{k} {v:.3f}" if isinstance(v, float) else f"{k} {v}" for k, v in figures.items()
            ]
            print(f"{given.set} {scene.name}: {', '.join(cells)}", flush=True)
            if given.overlay and scene.name not in _TRAILS:
                outcome.draw(scene.collage(), store.with_name(f"{scene.name}.png"))


if __name__ == "__main__":
    os.environ.update(
        DO_NOT_TRACK="1", PREFECT_SERVER_ANALYTICS_ENABLED="false", PREFECT_LOGGING_LEVEL="ERROR"
    )
    main()
