"""What a request holds besides its messages."""

from typing import Any

from pydantic_ai.models import ModelRequestContext


def instructions_of(context: ModelRequestContext) -> list[str]:
    return [part.content for part in context.model_request_parameters.instruction_parts or ()]


def tools_of(context: ModelRequestContext) -> list[dict[str, Any]]:
    parameters = context.model_request_parameters
    return [
        {
            "name": tool.name,
            "description": tool.description,
            "parameters": tool.parameters_json_schema,
        }
        for tool in (*parameters.function_tools, *parameters.output_tools)
    ]
