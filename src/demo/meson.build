executable('demo-shop', 'shop.c', dependencies: dependency('threads'))
