name: hegi-memory
version: 0.2.0
description: Approved, evidenced and reversible memory for Hermes agents
kind: standalone
provides_hooks: [pre_gateway_dispatch, pre_llm_call, transform_tool_result]
provides_tools: [hegi_recall]
