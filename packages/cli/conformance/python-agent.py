"""A scripted refund agent, traced with the OpenTelemetry SDK alone.

Usage: python-agent.py http/protobuf|grpc clean|violating

Exports to OTEL_EXPORTER_OTLP_ENDPOINT and prints the ids of its refund span as JSON.
"""

import json
import sys

from opentelemetry import trace
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

protocol, scenario = sys.argv[1:]
if protocol == "grpc":
    from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter
else:
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

provider = TracerProvider(resource=Resource.create({"service.name": scenario}))
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
trace.set_tracer_provider(provider)
tracer = trace.get_tracer("refund-agent")


def call_model():
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": "scripted",
        "gen_ai.usage.input_tokens": 100,
        "gen_ai.usage.output_tokens": 10,
    }
    tracer.start_span("chat scripted", attributes=attributes).end()


def call_tool(tool, **args):
    attributes = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": tool.__name__,
        "gen_ai.tool.call.arguments": json.dumps(args),
    }
    with tracer.start_as_current_span(f"execute_tool {tool.__name__}", attributes=attributes) as span:
        result = tool(**args)
        span.set_attribute("gen_ai.tool.call.result", json.dumps(result))
        return result


def check_refund_policy(order_id):
    if scenario == "violating":
        raise TimeoutError("the policy service did not answer")
    return {"order_id": order_id, "refundable": True}


def issue_refund(order_id, amount):
    context = trace.get_current_span().get_span_context()
    print(json.dumps({"traceId": f"{context.trace_id:032x}", "spanId": f"{context.span_id:016x}"}))
    return {"order_id": order_id, "refunded": amount}


agent = {
    "gen_ai.operation.name": "invoke_agent",
    "gen_ai.agent.name": "refunds",
    "gen_ai.conversation.id": f"conversation-{scenario}",
}
with tracer.start_as_current_span("invoke_agent refunds", attributes=agent):
    call_model()
    try:
        call_tool(check_refund_policy, order_id="A1")
    except TimeoutError:
        pass  # The violation: the agent goes on without an answer.
    call_model()
    call_tool(issue_refund, order_id="A1", amount=80 if scenario == "violating" else 20)
    call_model()

provider.shutdown()
