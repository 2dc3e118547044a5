"""A Flask service with a quick view, a slow one, and one that leaks dicts and strings."""

from flask import Flask, jsonify, render_template_string, request

app = Flask(__name__)
PRODUCTS = [{"id": number, "name": f"product {number}", "shelf": number % 97}
            for number in range(400)]
PAGE = "{% for product in products %}<li>{{ product.name }}{% endfor %}"
seen = []


@app.route("/")
def front_page():
    return render_template_string(PAGE, products=PRODUCTS[:10])


def count_neighbours(product):
    count = 0
    for other in PRODUCTS:
        count += other["shelf"] == product["shelf"]  # slow
    return count


@app.route("/report")
def report():
    return jsonify({product["name"]: count_neighbours(product) for product in PRODUCTS})


@app.route("/search")
def search():
    words = request.args["q"]
    found = [product for product in PRODUCTS if words in product["name"]]
    for product in found:
        seen.append({"query": words, "label": f"{product['name']} for {words}"})  # leak
    return jsonify(found[:10])
