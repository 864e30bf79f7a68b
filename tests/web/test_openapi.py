import os

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from tpuyard.models.request import TpuRequest

EXAMPLES = int(os.environ.get("API_EXAMPLES", "5"))  # for each operation; raise it for a longer search
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]


@pytest.fixture
def document(api):
    return api.client.get("/openapi.json").json


def operations(document):
    return {
        (method.upper(), path): operation
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
    }


def test_every_route_of_the_api_is_documented_with_its_security(app, document):
    schemathesis.openapi.from_dict(document).validate()
    routes = {
        (method, rule.rule.replace("<", "{").replace(">", "}"))
        for rule in app.url_map.iter_rules()
        for method in rule.methods - {"HEAD", "OPTIONS"}
        if rule.rule.startswith("/api/") and not rule.rule.startswith("/api/v1/hosts/")  # the agent's own
    }
    secured = {key for key, operation in operations(document).items() if operation.get("security")}
    assert secured == routes


def test_a_request_is_documented_with_its_fields_and_problems(document):
    create = document["paths"]["/api/v1/tpus"]["post"]
    name = create["requestBody"]["content"]["application/json"]["schema"]["$ref"].rpartition("/")[2]
    assert set(document["components"]["schemas"][name]["properties"]) == set(TpuRequest.model_fields)
    assert [parameter["name"] for parameter in create["parameters"]] == ["Idempotency-Key"]
    assert list(create["responses"]["4XX"]["content"]) == ["application/problem+json"]


def test_every_list_takes_a_limit_and_a_cursor(document):
    lists = {key: each for key, each in operations(document).items() if "/Page_" in str(each["responses"])}
    assert ("GET", "/api/v1/tpus") in lists
    for key, operation in lists.items():
        assert {"limit", "cursor"} <= {parameter["name"] for parameter in operation["parameters"]}, key


def test_generated_calls_get_the_documented_answers(api, lab, document):
    lab.ready()
    schema = schemathesis.openapi.from_dict(document)
    schema.app = api.app
    existing = {"ref": "bert", "zone": "us-east5-b", "type": "v6e-8"}

    def try_out(operation):
        cases = operation.as_strategy(generation_mode=GenerationMode.POSITIVE)
        if operation.body or operation.query:
            cases |= operation.as_strategy(generation_mode=GenerationMode.NEGATIVE)

        @settings(
            max_examples=EXAMPLES,
            derandomize=True,
            database=None,
            deadline=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(cases)
        def check(case):
            if case.path_parameters:
                case.path_parameters |= {k: v for k, v in existing.items() if k in case.path_parameters}
            case.call_and_validate(headers=api.headers, checks=CHECKS)

        check()

    every = [result.ok() for result in schema.get_all_operations()]
    for operation in sorted(every, key=lambda operation: operation.method == "delete"):
        try_out(operation)
