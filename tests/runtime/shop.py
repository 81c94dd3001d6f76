"""The application behind backoffice.yaml. It also serves as a `--hooks` file."""

import asyncio

ANNS = "5f0c1f0e-8d4b-4c57-9a3e-2b6f0d7a9c11"
BOBS = "0b6f0d7a-8d4b-4c57-9a3e-5f0c1f0e9c22"
ORDERS = {
    ANNS: {"customer_id": "c-1", "status": "open"},
    BOBS: {"customer_id": "c-2", "status": "shipped"},
}


def search_orders(arguments, context):
    found = [key for key, order in ORDERS.items() if order["customer_id"] == arguments.customer_id]
    return found[: arguments.limit]


async def get_order(arguments, context):
    await asyncio.sleep(0)
    return ORDERS[arguments.order_id]


def cancel_order(arguments, context):
    print("a stray line, which must not reach a protocol's stream", flush=True)
    return {"status": "cancelled", "by": context}


def send_email(arguments, context):
    raise ConnectionError("smtp://mailer:hunter2@mail")


def set_delivery_area(arguments, context):
    return {"depot": arguments.depot, "corners": len(arguments.area.coordinates[0]) - 1}


handlers = {
    each.__name__: each
    for each in (search_orders, get_order, cancel_order, send_email, set_delivery_area)
}


def authorize(request):
    arguments = request.call.arguments
    if request.call.tool == "search_orders":
        return arguments.customer_id == request.context
    if request.call.tool in ("get_order", "cancel_order"):
        return ORDERS[arguments.order_id]["customer_id"] == request.context
    return True


def context(request):
    return "c-1"
