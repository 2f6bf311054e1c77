"""A shop with Spanish names, in which every table's key is called `id`."""

from random import Random

from tests.support.databases import Database
from tests.support.jobs.exports.drawing import day, job, table, word


def tienda(seed: int = 0) -> Database:
    draw = Random(seed)
    pick, number = draw.choice, draw.randint

    def counted(columns, count, row):
        return table(f"id {columns}", [(n, *row()) for n in range(1, count + 1)])

    def person():
        return word(draw), pick("HM"), number(18, 70), number(1, 15)

    def order():
        cities = number(1, 15), number(1, 15)
        return number(1, 140), number(1, 12), day(draw, 2022, 2023), *cities, pick(["ok", "baja"])

    returned = iter(draw.sample(range(1, 401), 50))
    tables = {
        "ciudades": counted("nombre provincia", 15, lambda: (word(draw), word(draw))),
        "clientes": counted("nombre sexo edad id_ciudad", 150, person),
        "vendedores": counted("nombre sexo edad id_ciudad", 12, person),
        "categorias": counted("nombre", 6, lambda: (word(draw),)),
        "productos": counted(
            "nombre precio id_categoria", 40, lambda: (word(draw), number(2, 90), number(1, 6))
        ),
        "pedidos": counted(
            "id_cliente id_vendedor fecha id_ciudad_envio id_ciudad_factura estado", 400, order
        ),
        "lineas": counted(
            "id_pedido id_producto cantidad",
            1000,
            lambda: (number(1, 400), number(1, 40), number(1, 5)),
        ),
        "devoluciones": counted("id_pedido motivo", 50, lambda: (next(returned), pick("ABC"))),
    }
    return Database("tienda", tables)


_ORDERS = "FROM clientes c LEFT JOIN pedidos p ON p.id_cliente = c.id"
_LINES = "LEFT JOIN lineas l ON l.id_pedido = p.id LEFT JOIN productos r ON r.id = l.id_producto"
_PERSON = {"cliente": "clientes.id", "sexo": "clientes.sexo"}
JOBS = [
    job("customers", "", _PERSON | {"provincia": None},
        "SELECT c.id, sexo, provincia FROM clientes c JOIN ciudades u ON u.id = id_ciudad"),
    job("people", "sexo edad provincia", {},
        "SELECT sexo, edad, provincia FROM clientes JOIN ciudades u ON u.id = id_ciudad"),
    job("orders of each", "sexo edad", {"pedidos": "count(pedidos.id)"},
        f"SELECT any_value(sexo), any_value(edad), count(p.id) {_ORDERS} GROUP BY c.id",
        sensitive="sexo"),
    job("spending", "", _PERSON | {"gasto": "sum(cantidad * precio)"},
        f"SELECT c.id, sexo, sum(cantidad * precio) {_ORDERS} {_LINES} GROUP BY ALL"),
    job("returns of each", "", _PERSON | {"devueltos": "count(motivo)"},
        f"SELECT c.id, sexo, count(motivo) {_ORDERS} LEFT JOIN devoluciones d ON d.id_pedido = "
        "p.id GROUP BY ALL"),
    job("orders", "fecha estado sexo_cliente sexo_vendedor", {},
        "SELECT fecha, estado, c.sexo, v.sexo FROM pedidos JOIN clientes c ON c.id = id_cliente "
        "JOIN vendedores v ON v.id = id_vendedor"),
    job("orders and whose sex", "fecha estado sexo", {},
        "SELECT fecha, estado, sexo FROM pedidos JOIN clientes c ON c.id = id_cliente"),
    job("deliveries", "fecha provincia_envio provincia_factura", {},
        "SELECT fecha, a.provincia, b.provincia FROM pedidos JOIN ciudades a ON a.id = "
        "id_ciudad_envio JOIN ciudades b ON b.id = id_ciudad_factura"),
    job("the customer's province", "fecha provincia_cliente", {},
        "SELECT fecha, provincia FROM pedidos JOIN clientes c ON c.id = id_cliente JOIN ciudades "
        "u ON u.id = c.id_ciudad"),
    job("returned orders", "fecha estado motivo", {},
        "SELECT fecha, estado, motivo FROM pedidos p JOIN devoluciones ON id_pedido = p.id"),
    job("orders, returned or not", "fecha estado motivo", {},
        "SELECT fecha, estado, motivo FROM pedidos p LEFT JOIN devoluciones ON id_pedido = p.id",
        grain="pedidos"),
    job("lines", "cantidad precio nombre_categoria fecha", {},
        "SELECT cantidad, precio, k.nombre, fecha FROM lineas JOIN pedidos p ON p.id = id_pedido "
        "JOIN productos r ON r.id = id_producto JOIN categorias k ON k.id = id_categoria"),
    job("products", "nombre precio", {"vendidos": "sum(cantidad)"},
        "SELECT nombre, precio, sum(cantidad) FROM productos r LEFT JOIN lineas ON id_producto = "
        "r.id GROUP BY r.id, nombre, precio"),
    job("baskets", "fecha estado", {"total": "sum(cantidad * precio)"},
        f"SELECT fecha, estado, sum(cantidad * precio) FROM pedidos p {_LINES} "
        "GROUP BY p.id, fecha, estado"),
]  # fmt: skip
