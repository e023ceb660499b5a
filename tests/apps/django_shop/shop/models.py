from django.db import models


class Order(models.Model):
    class Status(models.TextChoices):
        NEW = "new"
        PAID = "paid"
        SHIPPED = "shipped"
        REFUNDED = "refunded"

    reference = models.CharField(max_length=20, unique=True)
    customer = models.CharField(max_length=100)
    email = models.EmailField()
    status = models.CharField(max_length=10, choices=Status, default=Status.NEW)
    total = models.DecimalField(max_digits=8, decimal_places=2)
    urgent = models.BooleanField(default=False)

    def __str__(self):
        return self.reference


class Tag(models.Model):
    name = models.CharField(max_length=30, unique=True)

    def __str__(self):
        return self.name


class Shipment(models.Model):
    order = models.ForeignKey(Order, on_delete=models.CASCADE)
    ships_at = models.DateTimeField()
    tags = models.ManyToManyField(Tag, blank=True)
    label = models.FileField(upload_to="labels", blank=True)

    def __str__(self):
        return f"Shipment of {self.order}"
