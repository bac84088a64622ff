"""The paper's own errors (Table III), for the two benchmarks."""

from typing import NamedTuple

from lact.graph.graph import Graph


class Published(NamedTuple):
    """Each error is a pair: MAE, RMSE."""

    values: int  # Table I's count, by which the benchmark is recognised
    average: tuple[float, float]
    attributes: dict[str, tuple[float, float]]
    note: str | None = None


_BENCHMARKS = (
    Published(
        23_154,
        (0.0252, 0.0583),
        {
            "people.person.date_of_birth": (14.4, 27.4),
            "people.deceased_person.date_of_death": (19.4, 31.1),
            "film.film.initial_release_date": (5.1, 9.1),
            "organization.organization.date_founded": (53.3, 91.3),
            "location.dated_location.date_founded": (99.4, 205.1),
            "location.geocode.latitude": (1.4, 3.3),
            "location.geocode.longitude": (3.6, 9.4),
            "location.location.area": (4.0e4, 1.4e5),
            "topic_server.population_number": (3.9e6, 1.8e8),
            "people.person.height_meters": (0.064, 0.087),
            "people.person.weight_kg": (10.9, 17.1),
        },
    ),
    Published(
        23_520,
        (0.0160, 0.0467),
        {
            "wasBornOnDate": (15.8, 56.7),
            "diedOnDate": (15.5, 20.7),
            "wasCreatedOnDate": (57.4, 131.4),
            "wasDestroyedOnDate": (25.1, 38.3),
            "happenedOnDate": (26.5, 39.6),
            "hasLatitude": (2.2, 6.6),
            "hasLongitude": (3.7, 15.1),
        },
        "The paper's figures are on another split of the same values, so they are not directly comparable.",
    ),
)


def published_for(graph: Graph) -> Published | None:
    identity = sum(map(len, graph.values.values())), set(graph.attributes.ids)
    return next((each for each in _BENCHMARKS if (each.values, set(each.attributes)) == identity), None)
