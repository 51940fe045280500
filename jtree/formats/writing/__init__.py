"""Code that the serializers share."""
