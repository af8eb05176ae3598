import pytest
from hypothesis import HealthCheck, settings

from tests.support.site import Site

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=100, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def serve():
    """Starts sites on loopback: `serve({"/": "<p>Hello</p>"})`."""
    sites = []

    def start(pages=None, **options):
        sites.append(Site(pages, **options))
        return sites[-1]

    yield start
    for site in sites:
        site.close()
